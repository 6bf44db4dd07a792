"""A WSGI application: /via/STYLE calls the upstream's /from/STYLE."""

import http.client
import os


def application(environ, start_response):
    upstream = http.client.HTTPConnection(os.environ["UPSTREAM"])
    upstream.request("GET", environ["PATH_INFO"].replace("/via/", "/from/"))
    body = upstream.getresponse().read()
    upstream.close()
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]
