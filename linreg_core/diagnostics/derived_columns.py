"""Relates each predictor that is a power or a product of others to the columns that it is a function of."""

from dataclasses import dataclass

from linreg_core.postestimation.structure import find_products
from linreg_core.results.fit import Fit


@dataclass(frozen=True)
class DerivedColumn:
    """The product of two `factors`. It is a function of the underived `base_columns`, of which a power has one."""

    factors: tuple[str, str]
    base_columns: frozenset[str]


def find_derived_columns(fit: Fit) -> dict[str, DerivedColumn]:
    """Return the products of `find_products` that have an estimate, as have their factors, by name."""
    terms = zip(fit.design_info.term_columns, fit.term_slices, strict=True)
    estimated = {names[0] for names, span in terms if len(names) == 1 and fit.is_estimated[span].all()}
    products = {name: factors for name, factors in find_products(fit).items() if estimated >= {name, *factors}}

    def list_base_columns(name: str) -> frozenset[str]:
        return frozenset().union(*map(list_base_columns, products[name])) if name in products else frozenset([name])

    return {name: DerivedColumn(factors, list_base_columns(name)) for name, factors in products.items()}
