"""Generated requests, valid and not, against the service's own description."""

import subprocess
import sys
from pathlib import Path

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
    assert f"Tested: {len(paths)}" in done.stdout
