"""`evenlink keys`."""

import argparse

from pydantic import ValidationError

from evenlink.errors import InvalidInput
from evenlink_app.backends import Backends
from evenlink_app.keys.issuing import create_key, revoke_key, summarise_key, valid_keys
from evenlink_app.keys.schemas import KeyRequest
from evenlink_app.records.keys import SCOPES, Key

_OPERATOR = Key("command line", frozenset(SCOPES))


def run(backends: Backends, arguments: argparse.Namespace) -> None:
    if arguments.action == "create":
        try:
            request = KeyRequest(
                name=arguments.name, scopes=arguments.scopes, graphs=arguments.graph
            )
        except ValidationError as error:
            cause = error.errors()[0]
            raise InvalidInput(f"{cause['loc'][0]}: {cause['msg']}") from None
        print(create_key(backends, _OPERATOR, request).model_dump_json())
    elif arguments.action == "revoke":
        revoke_key(backends, _OPERATOR, arguments.id)
    else:
        with backends.db.read() as session:
            for record in session.scalars(valid_keys()):
                print(summarise_key(session, record).model_dump_json())
