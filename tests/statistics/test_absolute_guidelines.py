import json
import re

from medmagi.statistics.absolute import difference_from_ratio


def profiles(path):
    """Each outcome that prints a ratio, the control arm's counts and an effect per 1,000."""
    for line in path.read_text("utf-8").splitlines():
        grade = json.loads(line)["grade"]
        effect = grade.get("Effect", {})
        arms = list(grade.get("No of participants", {}).values())
        relative = re.match(
            r"(RR|OR|HR) ([\d.]+) \(([\d.]+) to ([\d.]+)\)",
            effect.get("Relative Effect (95% CI)", ""),
        )
        control = arms and re.match(r"(\d+)/(\d+)", str(arms[-1]))
        printed = re.findall(r"([\d,]+) (fewer|more)", effect.get("Absolute Effect (95% CI)", ""))
        if relative and control and printed:
            people = [int(n.replace(",", "")) * (1 if way == "more" else -1) for n, way in printed]
            ratios = list(map(float, relative.groups()[1:]))
            yield relative[1], int(control[1]) / int(control[2]), ratios, people


def test_the_absolute_effects_of_guidelines_are_reproduced_to_1_in_1000(shared):
    found = list(profiles(shared / "data/synthesis/grade.jsonl"))
    missed = [
        (measure, baseline, ratio, printed)
        for measure, baseline, ratios, people in found
        for ratio, printed in zip(ratios, people, strict=True)
        if abs(1000 * difference_from_ratio(baseline, ratio, measure) - printed) > 1
    ]
    assert len(found) >= 73
    assert missed == []
