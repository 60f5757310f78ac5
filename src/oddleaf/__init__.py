"""Learn a tree from odd-one-out answers, and predict the answers nobody has given."""

# The names in `__init__.pyi` load on first use, so that `import oddleaf` and `--help` stay quick.
import lazy_loader

__version__ = "0.3.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
