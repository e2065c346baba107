"""Input limits. Each lies above real use; input past it is refused before any work."""

from emorun.core.errors import InputError

MAX_CONFIG_BYTES = 1_000_000
MAX_CONFIG_DEPTH = 20
MAX_TABLE_BYTES = 2_500_000_000
MAX_TABLE_ROWS = 1_000_000
MAX_TABLE_COLUMNS = 10_000
MAX_TABLE_CELLS = 100_000_000
# A worksheet is held as Python objects, which take several times the memory of numbers.
MAX_WORKBOOK_BYTES = 500_000_000
MAX_WORKBOOK_CELLS = 50_000_000
MAX_RECORDING_BYTES = 4_000_000_000
MAX_CHANNEL_SAMPLES = 250_000_000  # 34 hours at 2 kHz
MAX_MISSING_SAMPLES = 50_000_000  # that the gaps between time stamps add to one channel
MAX_AUDIO_SECONDS = 12 * 3600
MAX_AUDIO_SAMPLING_RATE = 768_000
MAX_ANNOTATION_BYTES = 50_000_000
MAX_CLASSES = 100
MAX_NODES = 10_000
MAX_CANDIDATES = 10_000
MAX_FOLDS = 100_000
MAX_REPEATS = 1_000
MAX_PERMUTATIONS = 100_000
MAX_MODEL_FRAMES = 1_000_000
MAX_STORED_VALUES = 1_000_000_000


def check_limit(value: float, limit: float, description: str, remedy: str) -> None:
    """Refuse `value` above `limit`. `description` names the file and the quantity."""
    if value > limit:
        raise InputError(f"{description} is {value:,.0f}, above the limit of {limit:,.0f}. {remedy}")
