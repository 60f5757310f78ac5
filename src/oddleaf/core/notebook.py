"""How results show themselves in a notebook."""

from importlib import import_module


class Pictured:
    """The base of the results that a notebook shows with a picture."""

    def _repr_html_(self) -> str:
        # A notebook asks the result itself, but `report` draws. That higher layer is found by name
        # only now, so that nothing below it needs it or Matplotlib in order to load.
        cell: str = import_module("oddleaf.report.showing").notebook_cell(self)
        return cell
