"""schemathesis against our own schema."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from tests.support.panels import NO, QUESTION, YES

CHECKS = [not_a_server_error, status_code_conformance, response_schema_conformance]
NAMES = ("models", "sources", "libraries", "seats", "fallback", "follows", "types", "since")
EXAMPLES = 10


@pytest.mark.slow
@pytest.mark.parametrize("mode", GenerationMode)
def test_no_generated_request_meets_a_server_error(panel_site, mode):
    client = panel_site({"a": NO, "b": YES}, draft="Answer: yes", max_jobs=100)
    run_id = client.post("/api/v1/ask", json={"question": QUESTION}).json()["run_id"]
    schema = schemathesis.openapi.from_url(f"{client.url}/openapi.json")
    statuses = set()

    def exercise(operation):
        @settings(max_examples=EXAMPLES, suppress_health_check=HealthCheck, phases=[Phase.generate])
        @given(operation.as_strategy(generation_mode=mode), st.booleans())
        def call(case, with_real_names):
            # A made-up name is refused at the door, so half the cases go in without any.
            if with_real_names and isinstance(case.body, dict):
                case.body = {key: value for key, value in case.body.items() if key not in NAMES}
            if with_real_names and "run_id" in (case.path_parameters or {}):
                case.path_parameters["run_id"] = run_id
            statuses.add(case.call_and_validate(checks=CHECKS).status_code)

        call()

    operations = [found.ok() for found in schema.get_all_operations()]
    for operation in sorted(operations, key=lambda each: each.method == "delete"):
        if operation.path != "/api/v1/choices":
            exercise(operation)
    assert len(operations) == 12
    assert {200, 422} <= statuses
