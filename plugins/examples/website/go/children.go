package main

import (
	"encoding/hex"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"

	"trimtab.dev/trimtab"
)

// On the Deployment: which spec and which content it was made from.
const revisionKey = "example.com/revision"

type object = trimtab.Map

func revision(site *Website, content *ConfigMap) string {
	return fmt.Sprintf("%d-%s", site.Metadata.Generation, checksum(content))
}

func deploymentFor(site *Website, content *ConfigMap) object {
	container := object{
		"name":         "web",
		"image":        site.Spec.Image,
		"ports":        []object{{"containerPort": 80}},
		"envFrom":      []object{{"secretRef": object{"name": secretName(site)}}},
		"volumeMounts": []object{{"name": "content", "mountPath": "/usr/share/nginx/html"}},
	}
	return object{
		"metadata": object{"annotations": object{revisionKey: revision(site, content)}},
		"spec": object{
			"replicas": site.Spec.Replicas,
			"selector": object{"matchLabels": labels(site)},
			"template": object{
				// New content changes the template, which replaces the Pods.
				"metadata": object{"labels": labels(site), "annotations": object{"example.com/content": checksum(content)}},
				"spec": object{
					"containers": []object{container},
					"volumes":    []object{{"name": "content", "configMap": object{"name": site.Spec.Content}}},
				},
			},
		},
	}
}

func serviceFor(site *Website) object {
	return object{"spec": object{"selector": labels(site), "ports": []object{{"port": 80, "targetPort": 80}}}}
}

func secretName(site *Website) string { return site.Metadata.Name + "-token" }

func secretFrom(random []byte) object {
	return object{"stringData": object{"TOKEN": hex.EncodeToString(random)}}
}

func labels(site *Website) object { return object{"example.com/website": site.Metadata.Name} }

// checksum is the 32-bit FNV-1a of each key and value, in the order of the keys, with a zero byte after each.
func checksum(content *ConfigMap) string {
	hash := fnv.New32a()
	for _, files := range []map[string]string{content.Data, content.BinaryData} {
		for _, name := range slices.Sorted(maps.Keys(files)) {
			fmt.Fprintf(hash, "%s\x00%s\x00", name, files[name])
		}
	}
	return fmt.Sprintf("%08x", hash.Sum32())
}
