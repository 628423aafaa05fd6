"""How much each signal counts. `python -m benchmarks.fit_weights` fits these; docs/recall.md describes the signals."""

FITTED = {
    "spelling": 0.85,
    "neighbours": 1.00,
    "reply": 0.45,
    "speaker": 0.25,
    "preference": 0.60,
    "session": 0.15,
    "answer": 0.30,
    "news": 0.20,
    "author": 0.40,
    "date": 0.60,
    "meaning": 1.45,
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
