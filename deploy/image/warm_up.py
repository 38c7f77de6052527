"""Fills the kernel cache while the image is built."""

from casemate_server.api.service import Service
from casemate_server.formats import files

service = Service(None)
service.define(files.load(files.bundled("wargus")))
service.warm_up()
