const { schema, csrf } = document.getElementById("api").dataset;

SwaggerUIBundle({
  dom_id: "#api",
  url: schema,
  deepLinking: true,
  validatorUrl: null,
  // With this, someone who is signed in can try a call without a token.
  requestInterceptor: (request) => {
    if (!request.headers.Authorization) request.headers["X-CSRFToken"] = csrf;
    return request;
  },
});
