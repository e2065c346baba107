# Meudt and Schwenker (2012), On Instance Selection in Audio Based Emotion Recognition.
# Run it with `emorun reproduce meudt [--data MANIFEST]`.
audio:
  path: <synthetic>  # the published data are not public

evaluation: speaker-dependent
instance_selection: [none, confidence, random]
reduction_rates: [0.8, 0.9, 0.98]
svm: {C: 2, gamma: 4e-3}
seed: 0

published:
  citation: Meudt and Schwenker (2012)
  results:
    - {reduction_rate: 0, threshold: 0, accuracy: 0.659, f1_macro: 0.628, coverage: 1}
    - {reduction_rate: 0, threshold: 0.95, accuracy: 0.818, f1_macro: 0.790, coverage: 0.1}
    - {reduction_rate: 0.8, threshold: 0, accuracy: 0.685, f1_macro: 0.681, coverage: 1}
    - {reduction_rate: 0.98, threshold: 0.95, accuracy: 0.96, f1_macro: 0.965, coverage: 0.2}
