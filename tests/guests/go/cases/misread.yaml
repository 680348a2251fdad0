apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a Secret that does not fit its type is named, and its value is not
config: {do: misread}
objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: a, uid: uid-a}}
  - {apiVersion: v1, kind: Secret, metadata: {namespace: default, name: a}, data: {key: aHVudGVyMg==}}
expect:
  actions: []
  retry: "Secret default/a does not fit struct { Data map[string]time.Time }: a value cannot be read; correct the object or the type"
