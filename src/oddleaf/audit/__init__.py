"""Classifiers whose examples are tips of a phylogeny: what a split guarantees, and good splits."""

import lazy_loader

# Names load on first use, since `TreeKFold` needs scikit-learn, which is slow to import.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
