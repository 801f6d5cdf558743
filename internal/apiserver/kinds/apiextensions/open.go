package apiextensions

import apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

// OpenSchema returns a schema that accepts and keeps any field.
func OpenSchema() *apiextensionsv1.CustomResourceValidation {
	schema := &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
	return &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: schema}
}
