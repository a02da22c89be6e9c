openapi: 3.0.3
info: {title: Reports, version: "1"}
paths: {}
