"""Do the README's job with an installed `handful`, away from the checkout.

Any further arguments are Pythons that have only `handful-client`, each of which then does it too.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx

HERE = Path(__file__).resolve().parent
EXAMPLE = json.loads((HERE.parent / "examples" / "tickets.json").read_text())


def check(url: str) -> None:
    assert "app.js" in httpx.get(url, trust_env=False).text
    with httpx.Client(base_url=f"{url}/v1", timeout=360, trust_env=False) as client:
        for method in ("leopard", "grad2task", "prototype"):
            client.post("/classifiers?wait=300", json=EXAMPLE | {"name": method, "method": method})
            inputs = {"inputs": "Why are there two payments on my card?"}
            answer = client.post(f"/classifiers/{method}/predict", json=inputs).raise_for_status()
            assert answer.json()["predictions"][0]["label"] == "billing", answer.text
    for python in sys.argv[2:]:
        subprocess.run([python, "-I", HERE / "check_client.py", url], check=True)


# The tests run meanwhile, and would starve a build that stands back or waits for a second core.
os.environ |= {"HANDFUL_JOB_NICENESS": "0", "HANDFUL_THREADS": "1"}
with tempfile.TemporaryDirectory() as folder:
    command = [sys.argv[1], "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            for line in server.stderr:
                print(line, end="")
                if "serving on" in line:
                    check(json.loads(line)["message"].removeprefix("serving on "))
                    break
            else:
                sys.exit("The installed server did not start.")
        finally:
            server.terminate()
print("The installed package creates and predicts with every method.")
