"""One module a term type. docs/architecture.md says how to add one."""

from linreg_core.terms.base import Term
from linreg_core.terms.categorical import Category
from linreg_core.terms.interaction import Interaction
from linreg_core.terms.numeric import Numeric
from linreg_core.terms.spline import Spline

TERM_TYPES: tuple[type[Term], ...] = (Interaction, Category, Numeric, Spline)
