from urllib.parse import parse_qs


def gateway_event(request, operator=None):
    """What API Gateway would hand the API's function for a request to the loopback server."""
    path, _, query = request.target.partition("?")
    values = parse_qs(query, keep_blank_values=True)
    claims = operator and {"sub": "1", "email": operator, "cognito:groups": "operators"}
    return {
        "httpMethod": request.method,
        "path": path,
        "queryStringParameters": {name: given[-1] for name, given in values.items()},
        "multiValueQueryStringParameters": values,
        "requestContext": {"stage": "live", "authorizer": {"claims": claims}},
        "body": request.body.decode() or None,
    }
