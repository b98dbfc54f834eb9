from urllib.parse import parse_qs


def gateway_event(request):
    """What API Gateway would hand the API's function for a request to the loopback server."""
    path, _, query = request.target.partition("?")
    values = parse_qs(query, keep_blank_values=True)
    return {
        "httpMethod": request.method,
        "path": path,
        "queryStringParameters": {name: given[-1] for name, given in values.items()},
        "multiValueQueryStringParameters": values,
        "requestContext": {"stage": "live"},
        "body": request.body.decode() or None,
    }
