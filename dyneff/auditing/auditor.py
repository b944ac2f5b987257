"""Which checks an audit makes of a workspace and of a bundle, and its result."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import metadata
from typing import TYPE_CHECKING

from pydantic import Field

from dyneff.auditing import contents, files, proofs
from dyneff.auditing.bundle import MANIFEST, PAGE, Manifest
from dyneff.auditing.findings import Findings
from dyneff.auditing.scores import check_scores
from dyneff.core.decisions import ClaimSummary, Outcome
from dyneff.core.errors import RefusedError
from dyneff.core.record import Digest, Record
from dyneff.core.text import listed
from dyneff.core.verdict import EXIT_CODES, OtherStudy, Standing, Summary, in_words
from dyneff.registry.binding import attempts_in, deciding_attempt
from dyneff.registry.standing import standing
from dyneff.registry.study import Study
from dyneff.registry.workspace import Draft
from dyneff.verdicts.assemble import Judged, marked, other_studies, rejudged
from dyneff.verdicts.others import list_others

if TYPE_CHECKING:
    from cryptography.x509 import Certificate


class Audit(Record):
    """An audit that found nothing wrong. The outcome is None until the latest version has a verdict."""

    study: str
    version: int
    digest: Digest
    outcome: Outcome | None = None
    standing: Standing | None = None
    standing_reasons: tuple[str, ...] = ()
    claims: dict[str, ClaimSummary] = Field(default_factory=dict)
    rejudged: Summary | None = None
    """What today's judge makes of the scores, if it was mended since and decides otherwise."""
    others: tuple[OtherStudy, ...] = ()
    """The workspace's other studies."""
    expected_version: int | None = None
    """The version that `expect` matched."""
    checked: tuple[str, ...] = ()
    not_checked: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def exit_code(self) -> int:
        """An audit does not confirm a recorded "supported" that today's judge does not give."""
        return EXIT_CODES[self.rejudged.outcome] if self.rejudged and self.outcome == "supported" else 0

    def __str__(self) -> str:
        state = "no verdict yet"
        if self.outcome and self.standing:
            state = in_words(self.outcome, self.standing, self.rejudged)
        lines = [f"{self.study} passes the audit: {state}", *(f"  {each}" for each in self.standing_reasons)]
        lines.append(f"{self.digest} (version {self.version})")
        parts = {
            "Bear in mind": self.warnings,
            "Other studies in its workspace": self.others,
            "Checked": self.checked,
            "Not checked": self.not_checked,
        }
        for heading, texts in parts.items():
            lines += ["", heading, *(f"  {text}" for text in texts)] if texts else []
        return "\n".join(lines)


@dataclass
class Auditor:
    study: Study
    expect: str | None = None
    roots: Sequence["Certificate"] = ()
    found: Findings = field(default_factory=Findings)
    others: list[Study] = field(default_factory=list)
    judged: list[Judged] = field(default_factory=list)
    """The attempt that the report draws on, if its rows are here."""

    def of_workspace(self, draft: Draft | None) -> Audit:
        result = self._shared(bundled=False)
        with self.found.checking("The pinned files"):
            files.check_pinned(self.study, draft, self.found)
        return self._close(result)

    def of_bundle(self, manifest: Manifest, names: Sequence[str]) -> Audit:
        study, found = self.study, self.found
        result = self._shared(bundled=True)
        files.list_pinned_weights(study, found)
        found.not_checked.append("Whether the author left out a study or a run: a bundle cannot show that.")
        # What follows is derived from the rest, and would only echo a fault there.
        derivable = not found.problems
        with found.checking("The list of files"):
            contents.check_names(study, self.others, names, found)
        if derivable:
            self._check_manifest(manifest, result)
            with found.checking(PAGE):
                contents.check_page(study, manifest, self.judged, found)
        return self._close(result.changed(others=manifest.others or result.others))

    def _check_manifest(self, manifest: Manifest, result: Audit) -> None:
        older = manifest.page is None or manifest.dyneff != metadata.version("dyneff")
        for key in ("digest", "outcome", "standing"):
            if (given := getattr(manifest, key)) != (fresh := getattr(result, key)):
                text = f"{MANIFEST} gives the {key} as {given or 'absent'}, and the contents give {fresh or 'none'}"
                if key == "standing" and older:
                    self.found.warnings.append(f"{text}. It was edited, or the release that wrote it had other rules.")
                else:
                    self.found.problems.append(text)
        said = {each.study: each.outcome for each in manifest.others}
        for each in result.others if manifest.page else ():
            if said.pop(each.study, "absent") != each.outcome:
                self.found.problems.append(f"{MANIFEST} does not list {each.study} with the outcome in its ledger")
        if said:
            self.found.not_checked.append(f"The outcomes of {listed(list(said))}, which are the author's word.")

    def _shared(self, bundled: bool) -> Audit:
        study, found, version = self.study, self.found, self.study.versions[-1]
        result = Audit(study=study.name, version=version.number, digest=version.digest)
        with found.checking("The ledger"):
            files.check_ledger(study, found)
        with found.checking("The other ledgers"):
            self.others = other_studies(study)
            result = result.changed(others=list_others(study, self.others))
        if self.expect:
            result = result.changed(expected_version=proofs.check_expected(study, self.expect, found))
        else:
            found.not_checked.append("That this is the digest which the author published: give it with --expect.")
        with found.checking("The files"):
            files.check_copies(study, found)
            files.check_trained(study, self.others, found)
        proofs.check_proofs(study, self.roots, found)
        with found.checking("The scores"):
            self.judged = check_scores(study, found, bundled)
        with found.checking("The standing"):
            if binding := deciding_attempt(attempts_in(study.ledger), version.number):
                level, reasons = standing(study, version, self.others)
                rows = next(iter(self.judged), None)
                today, warning = rejudged(version, binding, rows)
                # The ledger's wording of a reason cannot be checked, so the audit gives its own where it can.
                confirmed = rows if rows and rows.attempt.id == binding.id and not today else None
                result = result.changed(
                    outcome=binding.result.outcome,
                    claims=marked(version, confirmed.judgement.summaries() if confirmed else binding.result.claims),
                    rejudged=today,
                    standing=level,
                    standing_reasons=reasons,
                )
                found.warnings += [warning] if warning else []
                ledgers = listed([each.name for each in (study, *self.others)])
                found.checked.append(f"The standing, worked out again from the locks and ledgers of {ledgers}.")
        return result

    def _close(self, result: Audit) -> Audit:
        found = self.found
        if found.problems:
            raise RefusedError(f"{self.study.name} fails the audit:", *dict.fromkeys(found.problems))
        return result.changed(checked=found.checked, not_checked=found.not_checked, warnings=found.warnings)
