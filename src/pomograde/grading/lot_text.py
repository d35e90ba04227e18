"""A lot's verdict and its limitations, in sentences."""

from collections.abc import Iterator, Sequence

from pomograde.grading.provisional import Lack
from pomograde.grading.rules import SLACK
from pomograde.grading.tally import Tally
from pomograde.grading.tolerances import Assessment, Check, Outcome, Plan
from pomograde.grading.uniformity import is_exempt, spread

_REMEDIES = {
    Lack.SKIN: "Unseen skin could undo this: photograph {sides} of the fruit.",
    Lack.SCALE: "An exact scale could undo this: use the mat or a profile.",
    Lack.WEIGHTS: "Missing weights could undo this: weigh each fruit.",
    Lack.COLOUR: "The red surface could undo this: it was not measured.",
    Lack.KINDS: "Marks of unknown kind could undo this: use the network method.",
    Lack.SAMPLE: "The rest of the sample ({lacking:,} fruit) is unlikely to undo this, but could.",
}


def headline(verdict: Assessment, tally: Tally, plan: Plan) -> str:
    """The verdict, with its ground or with what to do next."""
    title = tally.standard.titles[verdict.grade]
    provisionally = ", provisionally" * verdict.provisional
    lacking = max((plan.sample or 0) - tally.standings.total(), 0)
    sides = "more sides" if tally.turned_over else "the other side"
    remedies = [_REMEDIES[lack].format(sides=sides, lacking=lacking) for lack in verdict.lacks]
    if verdict.outcome is Outcome.PASS:
        return " ".join([f"The lot passes as {title}{provisionally}.", *remedies])
    if verdict.outcome is Outcome.FAIL:
        check = verdict.ground
        by_weight = f" ({percent(check.share, check.allowed)} by weight)" * plan.by_weight
        text = (
            f"The lot fails as {title}{provisionally}: {_ground(check)}{by_weight}, "
            f"{_allowed(check)} allowed."
        )
        return " ".join([text, *remedies])
    if verdict.outcome is Outcome.REVIEW:
        steps = []
        open_ = [check for check in verdict.checks if check.outcome is Outcome.REVIEW]
        if small := max((check.in_doubt for check in open_ if check.of_size), default=0):
            steps.append(f"give the lot's °Brix, which decides on {small:,} small fruit")
        if verdict.to_settle:
            steps.append(f"settle the {verdict.to_settle:,} fruit in doubt")
        rest = f" The sample of {plan.sample:,} also lacks {lacking:,} fruit." if lacking else ""
        return f"Undecided for {title}: {', and '.join(steps)}.{rest}"
    leaning = "keeps" if all(check.seems_kept for check in verdict.checks) else "breaks"
    step = (
        f"It takes {verdict.more:,} more fruit to complete the sample of {plan.sample:,}"
        if verdict.more
        else "State the size of the sample, to have it decided"
    )
    return f"Undecided for {title}: so far the sample {leaning} the tolerances. {step}."


def other_classes(
    verdict: Assessment, assessments: Sequence[Assessment], tally: Tally
) -> Iterator[str]:
    """For a lot without a claim: a lower class that it has already, or a better one it may get."""
    titles, place = tally.standard.titles, assessments.index(verdict)
    passed = [one for one in assessments[place:] if one.outcome is Outcome.PASS]
    if passed and passed[0] is not verdict:
        provisionally = ", provisionally" * passed[0].provisional
        yield f"In any case it passes as {titles[passed[0].grade]}{provisionally}."
    for one in assessments[:place]:
        if one.outcome is Outcome.FAIL and set(one.lacks) - {Lack.SAMPLE}:
            yield f"It fails as {titles[one.grade]} only provisionally: {_ground(one.ground)}."
            return


def notes(verdict: Assessment, tally: Tally, plan: Plan) -> Iterator[str]:
    """What the verdict rests on, and what it leaves out."""
    count, totals = tally.standings.total(), tally.totals
    if totals["provisional"]:
        lacks = tally.lacks_for_pass(tally.standard.classes[0])
        also = ", a mark of unknown kind" * (Lack.KINDS in lacks)
        also += ", unmeasured colour" * (Lack.COLOUR in lacks)
        yield (
            f"Provisional: unseen skin{also} or a missing scale could still change the class of "
            f"{totals['provisional']:,} of the {count:,} fruit."
        )
    if totals["colour cast"]:
        yield (
            f"Colour was not measured on {totals['colour cast']:,} of the {count:,} fruit: the "
            "photos have a colour cast, or no colour. Set the camera's white balance, or put a "
            "colour card in the photos."
        )
    if totals["colour profile"]:
        yield (
            f"Colour was not measured on {totals['colour profile']:,} of the {count:,} fruit: the "
            "photo's colour profile cannot be read. Use the camera's original file."
        )
    yield from _sampling(verdict, tally, plan)
    yield from _basis(tally, plan)
    yield from _uniformity(verdict.grade, tally, plan)


def _sampling(verdict: Assessment, tally: Tally, plan: Plan) -> Iterator[str]:
    """The interval, where the whole lot may be on the other side of a tolerance."""
    if verdict.outcome not in (Outcome.PASS, Outcome.FAIL):
        return
    for check in [verdict.ground] if verdict.outcome is Outcome.FAIL else verdict.checks:
        if check.allowed > 0 and check.low <= check.allowed < check.high:
            decides = "The sample decides"
            if plan.sample and tally.standings.total() < plan.sample:
                decides = f"That is already too many for the sample of {plan.sample:,}"
            yield (
                f"{decides}. In the whole lot, {percent(check.low)} to {percent(check.high)} may "
                f"be {check.what} (95% interval); {_allowed(check)} is allowed."
            )
            return


def _basis(tally: Tally, plan: Plan) -> Iterator[str]:
    count, weighed = tally.standings.total(), tally.totals["weighed"]
    if plan.by_weight:
        sources = {
            "measured": weighed,
            "estimated from the outlines": tally.with_weight.total() - weighed,
            "taken as the mean": count - tally.with_weight.total(),
        }
        listed = ", ".join(f"{source} for {n:,} fruit" for source, n in sources.items() if n)
        yield f"Percentages are by weight: {listed}."
    elif plan.unweighed:
        yield "Percentages are by count: those by weight need a scale or a table of weights."
    elif tally.standard.file.by_weight_over_mm is not None:
        yield "Percentages are by count."


def _uniformity(grade: str, tally: Tally, plan: Plan) -> Iterator[str]:
    own = tally.standard.file.tolerances[grade]
    if is_exempt(tally) or not (own.spread_mm or own.spread_g):
        return
    if not plan.packing:
        yield "Uniformity of size is not assessed: the packing was not stated."
        return
    limited = plan.packing in own.spread_mm | own.spread_g
    if limited and spread(tally, grade, plan.packing, plan.sized_by) is None:
        missing = "measured weights" if plan.sized_by == "weight" else "diameters"
        yield f"Uniformity of size is not assessed: there are no {missing}."


def percent(share: float, limit: float = 0) -> str:
    """A share in percent, with more digits where one would hide that it is over `limit`.

    >>> percent(0.25), percent(0.1004, 0.1), percent(0.0002)
    ('25%', '10.04%', '0.02%')
    """
    digits = 1
    while digits < 4 and share > limit + SLACK >= round(100 * share, digits) / 100:
        digits += 1
    return f"{100 * share:.{digits}f}".removesuffix(".0") + "%"


def _ground(check: Check) -> str:
    return f"{check.count:,} of {check.sample:,} fruit {check.what}"


def _allowed(check: Check) -> str:
    return f"{check.allowed * 100:g}%" if check.allowed else "none"
