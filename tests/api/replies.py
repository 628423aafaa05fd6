def problem(response, status, code):
    """The body of `response`, which must be a whole problem document with this status and code."""
    context = f"{response.request.method} {response.request.url}: {response.text[:400]}"
    assert response.status_code == status, context
    assert response.headers["content-type"] == "application/problem+json", context
    body = response.json()
    assert (body["type"], body["status"], body["code"]) == ("about:blank", status, code), context
    assert body["title"], context
    assert body["detail"], context
    return body


def refused_fields(response):
    body = problem(response, 422, "invalid_input")
    assert all(error["field"] in body["detail"] for error in body["errors"])
    return [error["field"] for error in body["errors"]]


def outcome(response):
    return response.status_code, response.json()
