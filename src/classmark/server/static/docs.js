// By default Swagger UI would send the description's address to a validator on another host.
SwaggerUIBundle({ url: "openapi.json", dom_id: "#docs", validatorUrl: null });
