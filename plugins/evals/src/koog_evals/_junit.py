"""A report in the XML that CI servers read."""

from __future__ import annotations

from collections.abc import Sequence
from xml.etree import ElementTree

from koog_evals._comparison import Comparison
from koog_evals._result import Result, by_case
from koog_evals._terminal import details_of, verdict_of
from koog_evals._text import brief


def as_junit(results: Sequence[Result], label: str, comparison: Comparison | None) -> str:
    """Each case is a test of the agent. The other agent's errors count, and its failures do not."""
    label = brief(label)
    suite = ElementTree.Element("testsuite", name=label)
    others = by_case(results, "against")
    for case, repeats in by_case(results, "agent").items():
        test = ElementTree.SubElement(
            suite,
            "testcase",
            classname=label,
            name=f"{case}. {repeats[0].name}",
            time=f"{sum(each.seconds for each in repeats):.3f}",
        )
        errors = [each for each in (*repeats, *others.get(case, ())) if each.status == "error"]
        failures = [each for each in repeats if each.status == "failed"]
        if errors or failures:
            _add_problem(test, "error" if errors else "failure", errors or failures)

    if comparison:
        test = ElementTree.SubElement(suite, "testcase", classname=label, name="comparison")
        if comparison.verdict == "worse":
            ElementTree.SubElement(test, "failure", message=verdict_of(comparison))
        ElementTree.SubElement(test, "system-out").text = verdict_of(comparison)

    suite.set("tests", str(len(suite)))
    suite.set("failures", str(len(suite.findall("*/failure"))))
    suite.set("errors", str(len(suite.findall("*/error"))))
    suite.set("time", f"{sum(each.seconds for each in results if each.side == 'agent'):.3f}")
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode") + "\n"


def _add_problem(test: ElementTree.Element, kind: str, results: Sequence[Result]) -> None:
    problem = ElementTree.SubElement(test, kind, message=brief(results[0].problems[0], 1000))
    problem.text = "\n\n".join("\n".join(details_of(each)) for each in results)
