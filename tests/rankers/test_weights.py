import invented
import pytest

import classmark


@pytest.mark.parametrize("method", ["nb", "bernoulli", "complement", "rocchio", "linear"])
def test_a_large_batch_scores_as_single_documents_do(method):
    corpus = invented.records(200, labels=9)
    model, texts = classmark.train(corpus, method), [record["text"] for record in corpus[:10]]
    alone = [model.predict([text], 9)[0] for text in texts]
    assert model.predict(texts * 60, 9, threads=1)[:10] == alone
