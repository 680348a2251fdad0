package trimtab

import "time"

// CertificateTemplate is what [Plan.SignCertificate] is to issue.
type CertificateTemplate struct {
	// A certificate request in PEM. Only its subject, its public key and its alternative names are used.
	Request string
	// Names from RFC 5280, such as "digitalSignature".
	KeyUsages []string
	// Object identifiers, such as "1.3.6.1.5.5.7.3.2" for a TLS client.
	ExtendedKeyUsages []string
	// It ends earlier if the authority does.
	NotBefore, NotAfter time.Time
}

// SignCertificate has the host issue a certificate. With an id, the next run has it as the outcome's "certificate".
func (p *Plan) SignCertificate(key string, template CertificateTemplate) *Step {
	return p.Extension("sign", Map{"key": key, "certificate": Map{
		"request": template.Request, "notBefore": template.NotBefore.Unix(), "notAfter": template.NotAfter.Unix(),
		"keyUsages": list(template.KeyUsages), "extendedKeyUsages": list(template.ExtendedKeyUsages),
	}})
}

// SignToken has the host issue a JSON Web Token. With an id, the next run has it as the outcome's "token".
func (p *Plan) SignToken(key string, claims any) *Step {
	return p.Extension("sign", Map{"key": key, "token": claims})
}
