"""Generated requests, valid and not, against the service's own description."""

import subprocess
import sys
from pathlib import Path

import classmark

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"  # noqa: E501


def test_schemathesis_finds_no_server_error_and_no_reply_off_the_schema(learner, tmp_path):
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.project_id" = "medical"\n')
    command = [
        Path(sys.executable).with_name("schemathesis"), "run", f"{learner.base_url}openapi.json",
        "--checks", CHECKS, "--phases", "examples,fuzzing", "--max-examples", "15",
        "--generation-deterministic", "--suppress-health-check", "all", "--request-timeout", "120",
    ]  # fmt: skip
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    paths = learner.get("/openapi.json").json()["paths"]
    assert f"Tested: {sum(map(len, paths.values()))}" in done.stdout


def test_the_examples_work_as_offered_and_change_no_label(learner, folder):
    def documents():
        return sorted(classmark.load(folder).documents(), key=lambda document: document.id)

    before, tried = documents(), []
    for path, operations in learner.get("/openapi.json").json()["paths"].items():
        content = operations.get("post", {}).get("requestBody", {}).get("content", {})
        if "{key}" not in path and "example" in content.get("application/json", {}):
            example = content["application/json"]["example"]
            response = learner.post(path.format(project_id="medical"), json=example)
            assert response.is_success, response.text
            tried.append(path.rpartition("/")[2])
    assert {"predict", "corrections", "learn", "suggest-batch"} <= set(tried)
    assert documents() == before
