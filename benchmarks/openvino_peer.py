"""The same encoder compiled directly by OpenVINO, with a linear head, behind one async route.

It runs in the peers' environment: python openvino_peer.py BACKBONE PREFIX PRECISION PORT
"""

import sys

# OpenVINO reports each import to its maker, unless this package cannot be found.
sys.modules["openvino_telemetry"] = None

import numpy as np  # noqa: E402
import openvino  # noqa: E402
import torch  # noqa: E402
import uvicorn  # noqa: E402
from fastapi import FastAPI  # noqa: E402
from sklearn.linear_model import RidgeClassifier  # noqa: E402
from transformers import AutoModel, AutoTokenizer  # noqa: E402

BACKBONE, PREFIX, PRECISION, PORT = sys.argv[1:]
BATCH = 32


class Pooled(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = AutoModel.from_pretrained(BACKBONE).eval()

    def forward(self, ids, mask):
        states = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        return (states * mask.unsqueeze(2)).sum(1)


def compiled():
    example = tokenizer(["one", "and two"], padding=True, return_tensors="pt")
    inputs = example["input_ids"], example["attention_mask"]
    network = openvino.convert_model(Pooled(), example_input=inputs)
    model = openvino.compile_model(network, "CPU", {"INFERENCE_PRECISION_HINT": PRECISION})
    return model.create_infer_request()


def encode(texts):
    """In batches of like length."""
    ids = tokenizer([PREFIX + x for x in texts])["input_ids"]
    order, parts = np.argsort([len(x) for x in ids]), []
    for start in range(0, len(ids), BATCH):
        rows = [ids[x] for x in order[start : start + BATCH]]
        mask = np.arange(len(rows[-1])) < np.array([[len(x)] for x in rows])
        padded = np.zeros(mask.shape, np.int64)
        padded[mask] = np.concatenate(rows)
        parts.append(request.infer([padded, mask.astype(np.int64)])[0])
    return np.concatenate(parts)[order.argsort()]


tokenizer, head, app = AutoTokenizer.from_pretrained(BACKBONE), RidgeClassifier(), FastAPI()
request = compiled()


@app.post("/predict")
async def predict(body: dict):
    best = (encode(body["inputs"]) @ head.coef_.T + head.intercept_).argmax(1)
    return {"predictions": [{"label": x} for x in head.classes_[best].tolist()]}


@app.post("/create")
async def create(body: dict):
    head.fit(encode([x["text"] for x in body["examples"]]), [x["label"] for x in body["examples"]])
    return {}


uvicorn.run(app, host="127.0.0.1", port=int(PORT), log_level="warning")
