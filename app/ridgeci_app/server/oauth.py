"""The exchange of an OAuth authorization code for a user name.

Panel supplies each provider's endpoints and validates the redirect. Its own exchange is not used, because it
ignores `email_verified`, logs the provider's responses, and corrupts JSON that contains an apostrophe.
"""

import json
import logging
import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote, urlencode

from panel.util import decode_token
from tornado.httpclient import AsyncHTTPClient, HTTPClientError, HTTPRequest
from tornado.httputil import HTTPInputError

from ridgeci_app.internals import OAuthProviderSpec

type Claims = Mapping[str, Any]

_logger = logging.getLogger("ridgeci")
# In lower case, without separators or namespace. `verified` is Discord's, and `xms_edov` is Microsoft's.
_VERIFICATION_CLAIM = re.compile(r"(is)?(e?mail)?(verified|confirmed)|verifiede?mail|xmsedov")
_ERROR_CODE = re.compile(r"[a-z_]{1,40}")


class OAuthLoginError(Exception):
    """A login failed. The message is shown and logged, so it never contains a credential.

    Parameters
    ----------
    message : str
        The reason, as a sentence.
    status : int, default 401
        The HTTP status of the error page.
    """

    def __init__(self, message: str, status: int = 401) -> None:
        super().__init__(message)
        self.status = status


class ProviderUnavailableError(OAuthLoginError):
    """An endpoint of the provider is unreachable, overloaded or failing, so a later attempt may succeed."""

    def __init__(self, message: str) -> None:
        super().__init__(message, status=502)


async def fetch_user_name(
    provider: OAuthProviderSpec, *, code: str, redirect_uri: str, client_id: str, client_secret: str
) -> str:
    """Exchange the authorization `code` for tokens, and return the name of the user that they identify.

    The name is the first `provider.user_claim` in the ID token, the userinfo response and the access token.

    Parameters
    ----------
    provider : OAuthProviderSpec
        The provider's endpoints and request formats.
    code, redirect_uri, client_id, client_secret : str
        The parameters of the token request (RFC 6749, section 4.1.3).

    Returns
    -------
    str

    Raises
    ------
    OAuthLoginError
        If a request fails, the name is missing, or it is an address that the provider marks as unverified.
    """
    form = {"client_id": client_id, **provider.token_parameters, "redirect_uri": redirect_uri}
    if provider.scopes:
        form["scope"] = " ".join(provider.scopes)
    form |= {"code": code, "client_secret": client_secret}
    request = HTTPRequest(provider.token_url, "POST", dict(provider.headers), urlencode(form))
    tokens = await _fetch_json("token", request, secrets=(code, client_secret))
    access_token = tokens.get("access_token")
    if not isinstance(access_token, str) or not access_token:
        raise OAuthLoginError("The provider's token endpoint returned no access token.")

    id_claims = _decode_claims(tokens.get("id_token"))
    access_claims = _decode_claims(access_token)
    userinfo: Claims = {}
    # Some providers, such as Okta, put the address in the ID token and its verification only in the userinfo.
    if provider.userinfo_url and not (id_claims.get(provider.user_claim) and _get_verifications(id_claims)):
        request = _build_userinfo_request(provider, access_token)
        try:
            userinfo = await _fetch_json("userinfo", request, secrets=(code, client_secret, access_token))
        except OAuthLoginError as error:
            # An outage must not skip the verification, but a provider need not offer userinfo to this client.
            has_user_name = id_claims.get(provider.user_claim) or access_claims.get(provider.user_claim)
            if isinstance(error, ProviderUnavailableError) or not has_user_name:
                raise
            _logger.warning("%s Only the claims in the tokens are used.", error)
    return _select_user_name([id_claims, userinfo, access_claims], provider.user_claim)


def _select_user_name(claim_sets: list[Claims], user_claim: str) -> str:
    """Return the first value of `user_claim`, unless it is an address that any claim set marks unverified."""
    user_name = next((claims[user_claim] for claims in claim_sets if claims.get(user_claim)), None)
    if not isinstance(user_name, str) or not user_name.strip() or not user_name.isprintable():
        raise OAuthLoginError(f"The provider sent no valid “{user_claim}” for this account.", status=403)
    # Claims such as `preferred_username` and `upn` often repeat the address.
    addresses = [str(claims.get("email", "")).lower() for claims in claim_sets]
    is_address = "@" in user_name or "mail" in user_claim.lower() or user_name.lower() in addresses
    if is_address and not all(all(_get_verifications(claims)) for claims in claim_sets):
        message = f"The provider has not verified the address {user_name}. Verify it there, and try again."
        raise OAuthLoginError(message, status=403)
    return user_name


def _get_verifications(claims: Claims) -> list[bool]:
    """Return one flag for each claim that says whether the address is verified. Only a true value counts."""
    verifications = []
    for name, value in claims.items():
        normalized_name = re.sub(r".*[/:]|[^a-z]", "", name.lower())
        if _VERIFICATION_CLAIM.fullmatch(normalized_name):
            verifications.append(str(value).lower() in ("true", "1"))
        elif name == "confirmed_at":  # GitLab's: a timestamp, or null
            verifications.append(bool(value))
    return verifications


def _decode_claims(token: object) -> Claims:
    """Return the payload of a JWT, or no claims if `token` is not one.

    The signature is not checked, because the token comes directly from the token endpoint.
    """
    try:
        claims = decode_token(token) if isinstance(token, str) else None
    except ValueError:
        return {}
    return claims if isinstance(claims, dict) else {}


def _build_userinfo_request(provider: OAuthProviderSpec, access_token: str) -> HTTPRequest:
    if provider.authorization_format:
        headers = {**provider.headers, "Authorization": provider.authorization_format.format(access_token)}
        return HTTPRequest(provider.userinfo_url, headers=headers)
    return HTTPRequest(provider.userinfo_url + quote(access_token, safe=""), headers=dict(provider.headers))


async def _fetch_json(endpoint_name: str, request: HTTPRequest, secrets: Iterable[str]) -> dict[str, Any]:
    """Return the JSON object that `request` is answered with, or raise an `OAuthLoginError`.

    Of the response, an error quotes only the status and the error code, because a description can repeat
    `secrets`. Of an exception it quotes only the type, because the message can contain a header or a URL.
    """
    subject = f"The provider's {endpoint_name} endpoint"
    try:
        response = await AsyncHTTPClient().fetch(request, raise_error=False)
    except (OSError, ValueError, HTTPClientError, HTTPInputError) as error:
        raise ProviderUnavailableError(f"{subject} could not be reached ({type(error).__name__}).") from None
    try:
        content = json.loads(response.body)
    except ValueError:
        content = None
    if not isinstance(content, dict):
        detail = " with a body that is not a JSON object"
    elif error_code := content.get("error"):
        is_safe = _ERROR_CODE.fullmatch(str(error_code)) and not any(text in error_code for text in secrets)
        detail = f" with the error {error_code}" if is_safe else " with an error"
    elif response.error:
        detail = ""
    else:
        return content
    message = f"{subject} returned status {response.code}{detail}."
    if response.code == 429 or response.code >= 500:
        raise ProviderUnavailableError(message)
    raise OAuthLoginError(message)
