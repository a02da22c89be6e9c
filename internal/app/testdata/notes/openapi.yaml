openapi: 3.0.3
info: {title: notes, version: '1'}
paths:
  /notes:
    post:
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [body], properties: {body: {type: string}}}}}}
      responses: {201: {description: made}}
  /digest: {get: {responses: {200: {description: ok}}}}
  /authors: {get: {responses: {200: {description: ok}}}}
  /quote: {get: {responses: {200: {description: ok}}}}
  /offer: {get: {responses: {200: {description: ok}}}}
  /report: {get: {responses: {200: {description: ok}}}}
