openapi: 3.0.3
info: {title: shop, version: '1'}
servers: [{url: 'https://shop.example.com/api'}]
security: [{token: []}]
paths:
  /login:
    post:
      security: []
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema:
              required: [username, password, grant_type]
              properties: {username: {type: string}, password: {type: string}, grant_type: {type: string, enum: [password]}}
  /logout: {post: {}}
  /me:
    get: {}
    delete: {}
    patch:
      requestBody: {content: {application/json: {schema: {properties: {username: {type: string}, password: {type: string}, bio: {type: string}}}}}}
  /me/password:
    put: {}
  /me/following:
    get:
      responses: {200: {description: ok, content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/User'}}}}}}
  /me/following/{id}:
    parameters: [{$ref: '#/components/parameters/id'}]
    get: {}
    post: {}
    delete: {}
  /users:
    get: {}
    post: {requestBody: {$ref: '#/components/requestBodies/User'}}
  /users/{id}:
    parameters: [{$ref: '#/components/parameters/id'}]
    get: {}
    put: {requestBody: {$ref: '#/components/requestBodies/User'}}
    delete: {}
  /orders:
    get: {}
    post:
      requestBody:
        content:
          application/json:
            schema: {required: [owner_id], properties: {owner_id: {type: integer, example: 99999}, note: {type: string}}}
  /orders/{id}:
    parameters: [{$ref: '#/components/parameters/id'}]
    get: {}
    delete: {}
  /orders/{id}/cancel:
    parameters: [{$ref: '#/components/parameters/id'}]
    post: {}
  /orders/{orderId}/lines:
    get: {}
    post: {}
  /orders/{orderId}/lines/{lineId}:
    get: {}
    delete: {}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    id: {name: id, in: path, required: true, schema: {type: integer}, example: 1}
  requestBodies:
    User: {content: {application/json: {schema: {$ref: '#/components/schemas/User'}}}}
  schemas:
    User:
      required: [username]
      properties:
        id: {type: integer, readOnly: true}
        username: {type: string, example: ada, pattern: '^[a-z]+$', maxLength: 12}
