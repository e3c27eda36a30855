package pii

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/odexa-gateway/caddy-odexa/oar/detect/internal/scan"
)

// topic is what a word says about the number after it.
type topic uint8

const (
	noTopic topic = iota

	// These words say what a number is.

	phoneTopic
	// contactTopic is for words such as "call", which often lead to a phone number but have other uses.
	contactTopic
	cardTopic
	ssnTopic
	bankTopic
	// idTopic names some other identifier, perhaps of a person.
	idTopic
	// holderTopic does so only before "number", as in "customer number".
	holderTopic
	// thingTopic names a quantity, or the number of a product or a document.
	thingTopic

	// These words only connect a label with its number.

	// linkWord leads from a label to its value, as "is" does.
	linkWord
	// placeWord does too, but more often to a phone number, as in "call us at".
	placeWord
	// messageWord speaks of a phone only with a placeWord, as in "text me at".
	messageWord
	// ownerWord makes "number" a phone's, as in "my number".
	ownerWord
	joinWord
	numberWord
	// fillerWord is passed over.
	fillerWord
)

// isSubject reports whether a word says what a number is.
func (t topic) isSubject() bool { return t >= phoneTopic && t <= thingTopic }

// speaksAgainst reports whether a word says that a number is not of a type that is found.
func (t topic) speaksAgainst() bool { return t >= idTopic && t <= thingTopic }

// vocabulary lists the words of each topic, in lower case.
var vocabulary = map[topic]string{
	phoneTopic: `phone phoned telephone tel ph mobile mob cellphone cellular fax telefax facsimile landline hotline helpline
			switchboard pager whatsapp viber sms msisdn voicemail telefon telefoon telefono telefone teléfono téléphone tél tlf tfn tfno telf handy ruf durchwahl
			telefonisch mobil mobiel mobiele
			móvil movil celular cellulare portable puhelin телефон Телефон тел Тел 电话 電話 電話番号 手机 手机号 전화 전화번호 📞 ☎ ☎️ 📱`,
	contactTopic: `call called calling callback dial ring reachable contact contacted texted office desk cell
			answering anrufen erreichbar rückfragen appelez appeler contactez contacter joindre joignable
			llame llamar llamarnos llámenos chiamare chiami chiama contattare contattarmi contattaci
			recapito bel bellen bereikbaar ringa nås`,
	cardTopic: `card creditcard debitcard credit debit cc ccn pan visa mastercard amex maestro jcb diners unionpay
			karte kreditkarte kreditkarten carte tarjeta carta cartão`,
	ssnTopic:  `ssn ssan s.s.n s.s ss social socialsecurity socialnum soc sociale sozialversicherungs socialförsäkrings`,
	bankTopic: `iban bban account acct bank konto compte cuenta conto rekening transfer wire payment`,
	idTopic:   `id i.d uid uuid guid identifier identification mrn npi nhs pin zip ein tin itin imsi iccid meid ndc`,
	holderTopic: `customer client member membership employee staff student patient user subscriber beneficiary taxpayer tax
			record case claim plan group confirmation authorization verification access application registration certificate
			insurance identity national document file loan contract transaction receipt booking reservation shipment product
			model item batch permit badge device vehicle postal`,
	thingTopic: `isbn issn ean gtin upc sku asin doi imei part serial order invoice tracking ticket ref reference version build
			timestamp time date created updated size bytes length total amount balance price seed offset hash checksum crc pages pp
			license licence passport policy routing vat kunden bestell rechnungs steuer vertrags versicherungs commande facture
			users followers views downloads count buffer parcel pedido factura póliza referencia ordine fattura polizza pratica
			référence contrat sendungs klant factuur polis kund`,
	linkWord:    `is was as ist lautet est es è är`,
	placeWord:   `at on to me us him them via under unter uns mich au nous al il op ons på oss mig`,
	messageWord: `text message reach reached erreichen bereiken`,
	ownerWord:   `my your his her their our home work primary secondary alternate direct emergency`,
	joinWord:    `and or und oder et ou`,
	numberWord:  `number no nr num nummer numero número numéro code`,
	fillerWord: `n the a an of de di le s be security sec listed required optional day daytime evening
			value type input td dd span div strong b br`,
}

// maxWord is the length in bytes of the longest word that is looked up.
const maxWord = 32

// topics holds the vocabulary by word, with plurals and compounds such as "phonenumber".
var topics = func() map[string]topic {
	byWord := map[string]topic{}
	// The bare words come last, so that they replace any compound that is spelled the same.
	for _, ending := range []string{"s", "number", "numbers", "nummer", "num", "no", "nr", ""} {
		for topic, words := range vocabulary {
			for word := range strings.FieldsSeq(words) {
				takesEndings := len(word) > 2 && (topic.isSubject() || word == "number" || word == "message")
				if ending == "" || takesEndings {
					byWord[word+ending] = topic
				}
			}
		}
	}
	return byWord
}()

// topicOf looks up a word, which is not empty.
func topicOf(word []byte) topic {
	if word[0] >= utf8.RuneSelf || word[len(word)-1] >= utf8.RuneSelf {
		word = bytes.Trim(word, "\u00a0\u202f：–—°º“”„‘’«»")
	}
	switch {
	case len(word) == 0:
		return fillerWord
	case len(word) > maxWord:
		return noTopic
	}
	var buffer [maxWord]byte
	return topics[string(scan.AppendLower(buffer[:0], word))]
}
