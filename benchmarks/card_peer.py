"""sentence-transformers with logistic regression on a card, behind the least FastAPI app.

It runs in an environment of its own: python card_peer.py FOLDER PREFIX DEVICE DTYPE PORT
"""

import sys

import torch
import uvicorn
from fastapi import FastAPI
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression

FOLDER, PREFIX, DEVICE, DTYPE, PORT = sys.argv[1:]
app = FastAPI()
encoder = SentenceTransformer(FOLDER, device=DEVICE).to(getattr(torch, DTYPE))
head = LogisticRegression()


def encode(texts):
    return encoder.encode([PREFIX + text for text in texts], batch_size=512)


@app.post("/create")
async def create(body: dict):
    head.fit(encode(x["text"] for x in body["examples"]), [x["label"] for x in body["examples"]])
    return {}


@app.post("/predict")
async def predict(body: dict):
    labels = head.classes_.tolist()
    return {
        "predictions": [
            {"label": labels[row.argmax()], "scores": dict(zip(labels, row.tolist(), strict=True))}
            for row in head.predict_proba(encode(body["inputs"]))
        ]
    }


uvicorn.run(app, host="127.0.0.1", port=int(PORT), log_level="warning")
