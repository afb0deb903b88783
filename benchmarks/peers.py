"""SetFit, and sentence-transformers with logistic regression, behind the least FastAPI app.

It runs in an environment of its own: python peers.py BACKBONE PREFIX DEVICE PORT
"""

import sys
import tempfile
from pathlib import Path

import uvicorn
from datasets import Dataset
from fastapi import FastAPI
from sentence_transformers import SentenceTransformer
from setfit import SetFitModel, Trainer, TrainingArguments
from sklearn.linear_model import LogisticRegression

BACKBONE, PREFIX, DEVICE, PORT = sys.argv[1:]
app = FastAPI()
# Loading a model is outside every timing, for the peers as for us.
encoder = SentenceTransformer(BACKBONE, device=DEVICE)
setfit = SetFitModel(
    model_body=SentenceTransformer(BACKBONE, device=DEVICE), model_head=LogisticRegression()
)


def columns(body):
    return [PREFIX + x["text"] for x in body["examples"]], [x["label"] for x in body["examples"]]


@app.post("/logistic")
def create_logistic(body: dict):
    texts, labels = columns(body)
    LogisticRegression().fit(encoder.encode(texts), labels)
    return {}


@app.post("/setfit")
def create_setfit(body: dict):
    texts, labels = columns(body)
    # The pair count of SetFit's paper.
    arguments = TrainingArguments(
        batch_size=16,
        num_epochs=1,
        num_iterations=20,
        save_strategy="no",
        report_to="none",
        show_progress_bar=False,
    )
    dataset = Dataset.from_dict({"text": texts, "label": labels})
    Trainer(model=setfit, args=arguments, train_dataset=dataset).train()
    return {}


@app.post("/setfit/size")
def stored_size():
    with tempfile.TemporaryDirectory() as folder:
        setfit.model_body.save(folder, create_model_card=False)
        return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())


@app.post("/setfit/predict")
def predict(body: dict):
    chances = setfit.predict_proba([PREFIX + text for text in body["inputs"]], as_numpy=True)
    labels = setfit.model_head.classes_.tolist()
    return {
        "predictions": [
            {"label": labels[row.argmax()], "scores": dict(zip(labels, row.tolist(), strict=True))}
            for row in chances
        ]
    }


print("serving on", PORT, flush=True)
uvicorn.run(app, host="127.0.0.1", port=int(PORT), log_level="warning")
