"""The edits to `Choices.effects`: what is set up on the Effects screen, which the report then includes.

A tab shows the last request of its type. Each type and predictor has one request, but hypotheses can be many.
"""

import dataclasses
from collections.abc import Sequence

from linreg_core.api import Effect
from pages.components.state.actions import update_choices
from pages.components.state.session import get_session


def list_requests[Request: Effect](request_type: type[Request]) -> list[Request]:
    return [request for request in get_session().choices.effects if isinstance(request, request_type)]


def with_request(requests: Sequence[Effect], request: Effect) -> tuple[Effect, ...]:
    """Return `requests` with `request` as the last of its type, in place of the last one of its type and predictor."""
    same_type = [index for index, item in enumerate(requests) if type(item) is type(request)]
    predictor = getattr(request, "predictor", None)
    replaced = [index for index in same_type if getattr(requests[index], "predictor", None) == predictor][-1:]
    if replaced and replaced == same_type[-1:]:
        return tuple(request if index in replaced else item for index, item in enumerate(requests))
    return (*(item for index, item in enumerate(requests) if index not in replaced), request)


def set_request(label: str, request: Effect) -> None:
    update_choices(label, effects=with_request(get_session().choices.effects, request))


def record_viewed_request(request: Effect) -> bool:
    """Include `request` with no undo step, since viewing it again would repeat the step. Return whether it is new."""
    session = get_session()
    if (effects := with_request(session.choices.effects, request)) == session.choices.effects:
        return False
    state = session.state.with_choices(session.current_dataset.scope, effects=effects)
    session.history = dataclasses.replace(session.history, state=state)
    return True


def remove_request(request: Effect) -> None:
    choices = get_session().choices
    effects = tuple(item for item in choices.effects if item != request)
    # Otherwise the Hypothesis tab would go on to edit an earlier test.
    is_finished = choices.is_hypothesis_finished or hasattr(request, "restrictions")
    update_choices("Remove an effect from the report", effects=effects, is_hypothesis_finished=is_finished)
