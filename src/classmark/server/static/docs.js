// `fetch` refuses an address with credentials, which a page opened as token@host would lend it.
const url = new URL("openapi.json", location.origin + location.pathname).href;
// By default Swagger UI would send the description's address to a validator on another host.
SwaggerUIBundle({ url, dom_id: "#docs", validatorUrl: null, tryItOutEnabled: true });
