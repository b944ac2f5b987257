"""A protocol must not state one recipe for weights that another made."""

from dyneff.protocol.document import Problem
from dyneff.registry.events import Trained
from dyneff.registry.identity import recipe_digest
from dyneff.registry.pins import weight_pin
from dyneff.registry.study import readable_studies
from dyneff.registry.workspace import Draft


def require_true_recipes(draft: Draft) -> None:
    """As far as this workspace's ledgers know how the files were made."""
    made: dict[str | None, set[str | None]] = {}
    for study in readable_studies(draft.workspace, besides="")[0]:
        for _, event in study.ledger.of(Trained):
            made.setdefault(event.file, set()).add(event.settings or event.checkpoint.recipe)
    protocol, problems = draft.source.protocol, list[Problem]()
    for name, panel in protocol.panels.items():
        for each in panel.checkpoints if panel.train else ():
            known = made.get(draft.lock.files.get(weight_pin(protocol, name, each) or ""))
            if known and recipe_digest(draft.lock, name, each, code=False) not in known:
                remedy = "delete it and run `dyneff train`, or put the settings back"
                problems.append(
                    (("panels", name, "train"), f"{panel.weight_file(each)} was trained otherwise: {remedy}")
                )
    if problems:
        raise draft.source.document.error(problems)
