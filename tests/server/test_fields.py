"""Fields beside the text come as `attributes`, and as Annif's metadata."""

import classmark
from classmark import Document


def test_every_route_reads_and_learns_fields(serve, tmp_path, refusal):
    tickets = [
        Document(f"it stopped {n}", (kind.upper(),), attributes={"product": kind})
        for n, kind in enumerate(["phone", "tablet"] * 15)
    ]
    classmark.train(tickets, output=tmp_path / "desk")
    client, api, annif = (
        serve(tmp_path / "desk", learn=True),
        "/api/projects/desk",
        "/v1/projects/desk",
    )
    for product in ("phone", "tablet"):
        body = {"documents": [{"text": "it stopped", "attributes": {"product": [product]}}]}
        (prediction,) = client.post(f"{api}/predict", json=body).json()["predictions"]
        form = {"text": "it stopped", "metadata_product": product, "metadata_other": "x"}
        single = client.post(f"{annif}/suggest", data=form).json()
        body = {"documents": [{"text": "it stopped", "metadata": {"product": product, "n": {}}}]}
        (batched,) = client.post(f"{annif}/suggest-batch", json=body).json()
        for labels in (prediction["labels"], single["results"], batched["results"]):
            assert labels[0]["label"] == product.upper()
    lesson = {"text": "no sound", "metadata": {"product": "radio"}, "subjects": [{"uri": "RADIO"}]}
    assert client.post(f"{annif}/learn", json=[lesson]).status_code == 204
    (learned,) = classmark.load(tmp_path / "desk").documents(label="RADIO")
    assert learned.attributes == {"product": "radio"}
    body = {"documents": [{"text": "it stopped", "attributes": {"prodcut": "phone"}}]}
    assert "product" in refusal(client.post(f"{api}/predict", json=body), 400)
