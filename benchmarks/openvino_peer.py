"""sentence-transformers on OpenVINO with logistic regression, behind the least FastAPI app.

It runs in the peers' environment: python openvino_peer.py BACKBONE PREFIX PRECISION PORT
"""

import sys

# OpenVINO reports each import to its maker, unless this package cannot be found.
sys.modules["openvino_telemetry"] = None

import uvicorn  # noqa: E402
from fastapi import FastAPI  # noqa: E402
from sentence_transformers import SentenceTransformer  # noqa: E402
from sklearn.linear_model import LogisticRegression  # noqa: E402

BACKBONE, PREFIX, PRECISION, PORT = sys.argv[1:]
app, head = FastAPI(), LogisticRegression()
# It sorts each call's texts by length.
encoder = SentenceTransformer(
    BACKBONE,
    backend="openvino",
    model_kwargs={"ov_config": {"INFERENCE_PRECISION_HINT": PRECISION}},
)


@app.post("/create")
def create(body: dict):
    texts, labels = zip(*((PREFIX + x["text"], x["label"]) for x in body["examples"]), strict=True)
    head.fit(encoder.encode(list(texts)), labels)
    return {}


@app.post("/predict")
def predict(body: dict):
    chances = head.predict_proba(encoder.encode([PREFIX + text for text in body["inputs"]]))
    labels = head.classes_.tolist()
    return {
        "predictions": [
            {"label": labels[row.argmax()], "scores": dict(zip(labels, row.tolist(), strict=True))}
            for row in chances
        ]
    }


uvicorn.run(app, host="127.0.0.1", port=int(PORT), log_level="warning")
