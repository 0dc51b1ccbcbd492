"""Search by meaning, editions, and PDFs read on several cores."""

import os

import pytest

import medmagi
from medmagi.evidence.library import scanning
from medmagi.evidence.library.embedders import Local
from tests.support.documents import write_pdf, write_rows
from tests.support.servers import Response
from tests.support.sources import article, pubmed

NOTES = {
    "heart": "Orvane lowered mortality after myocardial infarction.",
    "knee": "Peltrix did not ease osteoarthritis of the knee.",
}
LAY = "heart attack deaths"


@pytest.fixture
def endpoint(serve, folder):
    def script(request):
        texts = request.json["input"]
        near = [("infarction" in text or "heart" in text, "knee" in text) for text in texts]
        rows = [{"index": n, "embedding": [*map(float, v), 0.1]} for n, v in enumerate(near)]
        return {"data": rows[::-1]}

    write_rows(folder / "a.jsonl", *({"id": n, "text": text} for n, text in NOTES.items()))
    return serve(script)


def test_a_text_is_found_by_meaning_and_embedded_once(endpoint, folder, ids, search):
    embedder = f"openai:small@{endpoint.url}/v1"
    assert ids(LAY) == []
    assert ids(LAY, embedder=embedder)[0] == "heart"
    rows = [{"id": n, "text": text} for n, text in NOTES.items()]
    write_rows(folder / "a.jsonl", {"id": "new", "text": "Keep it dry."}, rows[1])
    found = search("knee pain", embedder=embedder)
    assert found.documents[0].id == "knee" and found.usage.hosts
    assert "heart" not in ids(LAY, embedder=embedder)
    sent = [text.strip() for request in endpoint.requests for text in request.json["input"]]
    assert sorted(sent) == sorted([*NOTES.values(), "Keep it dry.", LAY, LAY, "knee pain"])


def test_an_endpoint_is_not_sent_a_patients_name(endpoint, search):
    search("Mr John Smith has knee pain", embedder=f"openai:small@{endpoint.url}/v1")
    sent = str([request.json["input"] for request in endpoint.requests])
    assert "knee pain" in sent and "Smith" not in sent


@pytest.mark.parametrize("reply", [Response(status=500), {"data": []}, "<html>"])
def test_a_failed_embedder_is_named_and_the_words_still_find(serve, folder, search, reply):
    (folder / "a.txt").write_text(NOTES["knee"])
    found = search("knee", embedder=f"openai:small@{serve(lambda _: reply).url}/v1", retries=0)
    assert len(found.documents) == 1 and "by words alone" in found.sources[0].notes[0]


@pytest.fixture
def local_model(monkeypatch):
    if not Local("local").is_at_hand() and not os.environ.get("FAIL_ON_SKIP"):
        pytest.skip("needs the embedding model, which `--embedder local` fetches once")
    monkeypatch.delenv("MEDMAGI_EMBEDDER", raising=False)


def test_the_local_model_knows_lay_words(local_model, folder, ids):
    write_rows(folder / "a.jsonl", *({"id": n, "text": text} for n, text in NOTES.items()))
    assert ids(LAY, embedder="local")[0] == "heart"
    assert ids("worn joints in the leg", embedder="local")[0] == "knee"


def test_with_no_model_a_hit_from_far_down_is_shown_first_for_its_meaning(
    local_model, serve_source
):
    records = {n: article(n, f"Attack rates of influenza in school {n}.") for n in range(1, 40)}
    serve_source("pubmed", pubmed(records | {40: article(40, NOTES["heart"])}))
    answer = medmagi.ask("does orvane prevent heart attack deaths", sources="pubmed")
    assert answer.references[0].id == "40" and answer.summary == []


@pytest.mark.parametrize("question", ["片頭痛にゼルバトリンは有効か", "zelvatrin"])
def test_an_english_model_leaves_japanese_hits_in_their_order(local_model, folder, question):
    texts = ["片頭痛にゼルバトリン zelvatrin を用いた。" + "経過は良好。" * n for n in range(6)]
    write_rows(folder / "a.jsonl", *({"id": str(n), "text": t} for n, t in enumerate(texts)))
    usual, by_words = (medmagi.ask(question, library=folder, embedder=e) for e in (None, "none"))
    assert (usual.references, usual.related) == (by_words.references, by_words.related)


def test_with_no_hub_to_fetch_from_the_order_is_by_words_and_says_so(folder, serve, cli, tmp_path):
    (folder / "a.txt").write_text(NOTES["knee"])
    hub = serve(lambda _: Response(status=503))
    env = {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "hub")}
    run = cli("ask", "peltrix", "--library", folder, env=env | {"MEDMAGI_EMBEDDER": ""})
    assert run.code == 0 and NOTES["knee"] in run.out
    assert "from huggingface.co" in run.err and "by words alone" in run.out


def test_a_folder_with_no_model_names_the_next_step(folder, search):
    (folder / "a.txt").write_text(NOTES["knee"])
    with pytest.raises(medmagi.InputError, match=r"tokenizer\.json and model\.onnx"):
        search("knee", embedder=str(folder))


def test_the_later_edition_is_quoted_and_both_show_their_dates(folder):
    old = "The orvane dose in gout is 80 mg daily. Orvane in gout needs no other dose."
    (folder / "a.md").write_text(f"# Gout guideline, 1st edition\n\nMay 2016\n\n{old}")
    new = "The orvane dose in gout is 20 mg daily."
    (folder / "b.md").write_text(f"# Gout guideline, 2nd edition\n\nJune 2023\n\n{new}")
    (folder / "c.md").write_text("# Gout clinic minutes 2012\n\nThe orvane dose was discussed.")
    found = medmagi.search("orvane dose in gout", library=folder).documents
    assert {each.id: (each.date, each.notices) for each in found} == {
        "a.md": ("2016-05", ["later edition in the library"]),
        "b.md": ("2023-06", []),
        "c.md": ("2012", []),
    }
    answer = medmagi.ask("What is the orvane dose in gout?", library=folder)
    shown = [passage.text for passage in answer.sections[0].sentences]
    assert new in shown[0] and "80 mg" not in str(shown)


def test_pdfs_read_in_other_processes_keep_their_order_and_their_faults(
    folder, monkeypatch, search
):
    monkeypatch.setattr(scanning, "_FEWEST_BYTES", 0)
    for n in range(9):
        write_pdf(folder / f"{n}.pdf", f"Orvane trial number {n} found nothing.")
    (folder / "4.pdf").write_bytes(b"%PDF-1.4 and then nothing")
    found = search("orvane", limit=20)
    expected = {f"{n}.pdf": f"Orvane trial number {n} found nothing." for n in range(9) if n != 4}
    assert {each.id: each.text for each in found.documents} == expected
    assert found.sources[0].notes[1].startswith("4.pdf is broken")
