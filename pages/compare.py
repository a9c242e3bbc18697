"""Which model predicts unseen rows best?"""

from pages.components.views.common.header import require_analysis
from pages.components.views.compare.models import show_model_list, show_side_by_side
from pages.components.views.compare.validation import show_validation

analysis = require_analysis(has_pin_button=False)

comparison = show_model_list(analysis)
show_side_by_side(analysis, comparison)
show_validation(analysis, comparison)
