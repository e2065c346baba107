# Kolodyazhniy, Kreibig, Gross, Roth and Wilhelm (2011), Psychophysiology 48, 908-922.
# Run it with `emorun reproduce kolodyazhniy [--data TABLE]`.
data:
  path: <synthetic>  # the published data are not public

preprocessing:
  # The paper's label-free directions. For HR, SBP, PEP, pCO2 and FT its direction depends on the emotion,
  # which leaks the label; those take the default.
  reactivity:
    default: max-abs
    SCL: max
    SRR: max
    RR: max
    ACT: max
    SM: max
    CS: max
    ZM: max
    RSA: min
    Vt: min

models:
  lda:
  qda:
  mlp: {nodes: {min: 2, max: 10}}
  rbfn: {nodes: {min: 3, max: 20}}
  knn: {nodes: {min: 3, max: 20}}

cv: [leave-one-out, subject, stimulus, subject-stimulus]

# Step 1 is none, sfs and sbs; step 2 is majority and intersection.
feature_selection: [none, sfs, sbs, majority, intersection]
selection_criterion: train

# The paper's tuning is non-nested, and optimistic; the nested score stands beside it.
tuning: [nested, non-nested]
complete_case_analysis: true
seed: 0

# Table 7 of the paper.
published:
  citation: Kolodyazhniy et al. (2011)
  schemes:
    leave-one-out:
      model: knn(nodes=17)
      accuracy: 0.819
      accuracy_std: 0.171
      recall: {fear: 0.809, sadness: 0.809, neutral: 0.838}
      features: [PEP, SBP, SRR, pCO2, FT, CS, ZM]
    subject:
      model: rbfn(nodes=12)
      accuracy: 0.789
      accuracy_std: 0.138
      recall: {fear: 0.824, sadness: 0.706, neutral: 0.838}
      features: [PEP, SRR, pCO2, CS, ZM]
    stimulus:
      model: lda
      accuracy: 0.789
      accuracy_std: 0.176
      recall: {fear: 0.883, sadness: 0.691, neutral: 0.794}
      features: [PEP, SBP, SRR, pCO2, FT, ACT, CS, ZM]
    subject-stimulus:
      model: knn(nodes=7)
      accuracy: 0.775
      accuracy_std: 0.201
      recall: {fear: 0.779, sadness: 0.706, neutral: 0.838}
      features: [PEP, SRR, pCO2, CS, ZM]
