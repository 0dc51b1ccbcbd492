"""Synthetic openFDA and RxNorm replies, made from the services' documented shapes."""

import re

from tests.support.servers import Response

NO_MATCH = Response({"error": {"code": "NOT_FOUND", "message": "No matches found!"}}, 404)


def label(brand, generic, dosage="Take 5 mg daily.", *, day="20240301", about=(), **sections):
    names = {
        "brand_name": [brand],
        "generic_name": [generic.upper()],
        "substance_name": generic.upper().split(" AND "),
        "route": ["ORAL"],
        "is_original_packager": [True],
        "application_number": ["NDA000001"],
        "product_type": ["HUMAN PRESCRIPTION DRUG"],
        **dict(about),
    }
    return {
        "set_id": re.sub(r"\W+", "-", f"{brand} {generic} {day}").lower(),
        "effective_time": day,
        "openfda": {name: value for name, value in names.items() if value},
        "dosage_and_administration": [dosage],
        **{name: [text] for name, text in sections.items()},
    }


def openfda(*labels):
    """Obeys AND between clauses and OR within them, the limit, and newest first."""

    def holds(found, clause):
        field, values = re.fullmatch(r"\(?openfda\.([\w.]+):(.*?)\)?", clause).groups()
        own = [str(value) for value in found["openfda"].get(field.removesuffix(".exact"), ())]
        if field.endswith(".exact"):
            return values.strip('"') in own
        starts = "|".join(re.findall(r"\w+", values))
        return any(
            re.search(rf"\b(?:{starts})" + r"\b" * ("*" not in values), v, re.I) for v in own
        )

    def script(request):
        assert request.path == "/drug/label.json" and request.params["search"].isascii()
        groups = [re.split(" OR (?=openfda)", g) for g in request.params["search"].split(" AND ")]
        found = [f for f in labels if all(any(holds(f, c) for c in group) for group in groups)]
        found.sort(key=lambda each: each.get("effective_time", ""), reverse=True)
        page = found[: int(request.params["limit"])]
        return {"meta": {"results": {"total": len(found)}}, "results": page} if page else NO_MATCH

    return script


def rxnorm(**ingredients):
    """Each keyword is a name that it knows, with the ingredients."""
    names = list(ingredients)

    def script(request):
        if request.path == "/rxcui.json":
            name = request.params["name"]
            return {"idGroup": {"rxnormId": [str(names.index(name))]} if name in names else {}}
        if request.path == "/approximateTerm.json":
            return {"approximateGroup": {"candidate": [{"name": name} for name in names]}}
        own = [{"name": each} for each in ingredients[names[int(request.path.split("/")[2])]]]
        return {"relatedGroup": {"conceptGroup": [{"tty": "IN", "conceptProperties": own}]}}

    return script
