"""The works that methods.md can cite, and its closing sentence on software."""

from collections.abc import Sequence

from emorun.report.blocks import join_words
from emorun.storage.metadata import RunInfo

# By in-text citation, in APA style.
REFERENCES = {
    "Geifman et al., 2019": "Geifman, Y., Uziel, G., & El-Yaniv, R. (2019). Bias-reduced uncertainty "
    "estimation for deep neural classifiers. International Conference on Learning Representations.",
    "Holm, 1979": "Holm, S. (1979). A simple sequentially rejective multiple test procedure. "
    "Scandinavian Journal of Statistics, 6(2), 65–70.",
    "Kolodyazhniy et al., 2011": "Kolodyazhniy, V., Kreibig, S. D., Gross, J. J., Roth, W. T., & Wilhelm, "
    "F. H. (2011). An affective computing approach to physiological emotion specificity: Toward "
    "subject-independent and stimulus-independent classification of film-induced emotions. "
    "Psychophysiology, 48(7), 908–922.",
    "Lin et al., 2007": "Lin, H.-T., Lin, C.-J., & Weng, R. C. (2007). A note on Platt's probabilistic "
    "outputs for support vector machines. Machine Learning, 68(3), 267–276.",
    "Meudt & Schwenker, 2012": "Meudt, S., & Schwenker, F. (2012). On instance selection in audio based "
    "emotion recognition. In Artificial Neural Networks in Pattern Recognition. Springer.",
    "Møller, 1993": "Møller, M. F. (1993). A scaled conjugate gradient algorithm for fast supervised "
    "learning. Neural Networks, 6(4), 525–533.",
    "Nabney, 2004": "Nabney, I. T. (2004). NETLAB: Algorithms for pattern recognition. Springer.",
    "Nadeau & Bengio, 2003": "Nadeau, C., & Bengio, Y. (2003). Inference for the generalization error. "
    "Machine Learning, 52(3), 239–281.",
    "Nogueira et al., 2018": "Nogueira, S., Sechidis, K., & Brown, G. (2018). On the stability of feature "
    "selection algorithms. Journal of Machine Learning Research, 18(174), 1–54.",
    "Pedregosa et al., 2011": "Pedregosa, F., Varoquaux, G., Gramfort, A., Michel, V., Thirion, B., Grisel, "
    "O., et al. (2011). Scikit-learn: Machine learning in Python. Journal of Machine Learning Research, 12, "
    "2825–2830.",
    "Phipson & Smyth, 2010": "Phipson, B., & Smyth, G. K. (2010). Permutation p-values should never be zero: "
    "Calculating exact p-values when permutations are randomly drawn. Statistical Applications in Genetics "
    "and Molecular Biology, 9(1), Article 39.",
    "Platt, 1999": "Platt, J. C. (1999). Probabilistic outputs for support vector machines and comparisons "
    "to regularized likelihood methods. In Advances in Large Margin Classifiers (pp. 61–74). MIT Press.",
    "Pudil et al., 1994": "Pudil, P., Novovičová, J., & Kittler, J. (1994). Floating search methods in "
    "feature selection. Pattern Recognition Letters, 15(11), 1119–1125.",
    "Satterthwaite, 1946": "Satterthwaite, F. E. (1946). An approximate distribution of estimates of "
    "variance components. Biometrics Bulletin, 2(6), 110–114.",
    "Wilcoxon, 1945": "Wilcoxon, F. (1945). Individual comparisons by ranking methods. Biometrics Bulletin, "
    "1(6), 80–83.",
    "Wilson, 1927": "Wilson, E. B. (1927). Probable inference, the law of succession, and statistical "
    "inference. Journal of the American Statistical Association, 22(158), 209–212.",
    "Wu et al., 2004": "Wu, T.-F., Lin, C.-J., & Weng, R. C. (2004). Probability estimates for multi-class "
    "classification by pairwise coupling. Journal of Machine Learning Research, 5, 975–1005.",
}
_LIBRARY_NAMES = {"python": "Python", "numpy": "NumPy", "scipy": "SciPy", "numba": "Numba"}


def list_references(paragraphs: Sequence[str]) -> list[str]:
    """Return the references that `paragraphs` cite, in alphabetical order."""
    text = " ".join(paragraphs)
    return [reference for citation, reference in REFERENCES.items() if citation in text]


def describe_software(info: RunInfo, libraries: Sequence[str], seed: int) -> str:
    """Name the versions of emorun, Python, NumPy, SciPy and the further `libraries` that the run used."""
    names = [name for name in ("python", "numpy", "scipy", *libraries) if name in info.versions]
    versions = [f"{_LIBRARY_NAMES.get(name, name)} {info.versions[name]}" for name in names]
    return f"Analyses used emorun {info.versions['emorun']} with {join_words(versions)} (random seed {seed})."
