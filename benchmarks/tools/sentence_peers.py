"""Trains and times a peer that needs PyTorch. The Python that has it runs this file."""

import json
import sys
import tempfile
import time
from pathlib import Path

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
#: The SetFit paper's number. The library's default takes every pair, which is far slower.
_PAIRS_AN_EXAMPLE = 20


def logistic_regression():
    from sentence_transformers import SentenceTransformer
    from sklearn.linear_model import LogisticRegression

    encoder, head = SentenceTransformer(MODEL), LogisticRegression(C=30, max_iter=1000)
    return (
        lambda texts, labels: head.fit(encoder.encode(texts), labels),
        lambda texts: head.predict(encoder.encode(texts)),
    )


def setfit():
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(MODEL)

    def train(texts, labels):
        with tempfile.TemporaryDirectory() as folder:
            arguments = TrainingArguments(
                folder, num_iterations=_PAIRS_AN_EXAMPLE, save_strategy="no", report_to="none"
            )
            examples = Dataset.from_dict({"text": texts, "label": labels})
            Trainer(model, arguments, train_dataset=examples).train()

    return train, model.predict


def main(peer: str, job: Path, answers: Path) -> None:
    train, predict = {"regression": logistic_regression, "setfit": setfit}[peer]()
    texts, labels, queries = json.loads(job.read_text())
    start = time.process_time()
    train(texts, labels)
    trained = time.process_time()
    predicted = [str(label) for label in predict(queries)]
    answers.write_text(json.dumps([trained - start, time.process_time() - trained, predicted]))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
