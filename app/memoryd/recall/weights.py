"""How much each signal counts. `python -m benchmarks.fit_weights` fits these; docs/recall.md describes the signals."""

FITTED = {
    "spelling": 1.0,
    "neighbours": 1.0,
    "reply": 0.45,
    "speaker": 0.5,
    "preference": 0.5,
    "session": 0.2,
    "answer": 0.25,
    "news": 0.2,
    "author": 0.35,
    "date": 0.9,
    "meaning": 1.8,
}

# The labelled data has no titles, paths or ids, and never mixes notes with turns, so it cannot weigh these.
CHOSEN = {
    "text": 1.0,  # the unit of all the others
    "title": 0.5,
    "paths": 0.5,
    "fingerprint": 1.0,
    "id": 10.0,
    # A note that matches as well as a turn must not start behind it, so it gets what only turns can have.
    "curated": FITTED["session"] + FITTED["news"] + FITTED["speaker"],
}

WEIGHTS = FITTED | CHOSEN
