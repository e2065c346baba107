"""Settings of speech recordings and their features."""

from emorun.config.base import InputPath, Section, Values


class AudioSettings(Section):
    """The recordings and their labels."""

    path: InputPath
    """A manifest or a directory. `<synthetic>` is the simulated speech study."""
    speakers: Values[str] | None = None
    """The speakers to use. Default: all."""
    filename_pattern: str | None = None
    """For a directory: a regular expression with the named groups `speaker` and `label`."""
    annotation_tier: str | None = None
    """The tier that holds the labels, in a TextGrid or ELAN file beside each recording."""
