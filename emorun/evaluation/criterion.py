"""Chooses each model's feature selection criterion from the design."""

from emorun.config.table import TableConfig
from emorun.core.dataset import Dataset
from emorun.splits.design import separates_stimuli
from emorun.statistics.baselines import predicts_label


def resolve_criteria(config: TableConfig, dataset: Dataset) -> TableConfig:
    """Return `config` with `train` or `inner-cv` for each model whose criterion is `auto`.

    The training score rewards memorising, so a model that can memorise these rows takes `inner-cv`.
    """
    if not config.searches:
        return config
    has_clusters = _has_label_clusters(config, dataset)
    models = dict(config.models)
    for model, settings in config.models.items():
        if config.get_criterion(model) == "auto":
            memorizes = config.get_model_spec(model).memorizes
            can_memorize = memorizes == "always" or (memorizes == "clusters" and has_clusters)
            criterion = "inner-cv" if can_memorize else "train"
            models[model] = settings.model_copy(update={"selection_criterion": criterion})
    return config.model_copy(update={"models": models})


def _has_label_clusters(config: TableConfig, dataset: Dataset) -> bool:
    """Whether recognising a row's block, its subject or a stimulus that tests withhold reveals its label."""
    withholds_stimuli = config.cv is None or any(map(separates_stimuli, config.cv))
    return (
        # A few repeated trials leave most rows without a twin.
        len(dataset.y) > 1.1 * (dataset.blocks.max() + 1)
        or predicts_label(dataset, dataset.subjects)
        or (withholds_stimuli and predicts_label(dataset, dataset.stimuli))
    )
