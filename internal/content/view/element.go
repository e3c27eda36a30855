package view

import "strings"

// elementKind is what the scanners must know about an element.
type elementKind uint16

const (
	block    elementKind = 1 << iota // ends a word
	inline                           // ends no word even in XML; in HTML that is the default
	void                             // has no end tag
	rawText                          // holds no tags
	script                           // raw text that is code or data
	style                            // raw text that is CSS
	fallback                         // raw text that is markup to a client without frames or scripts
	foreign                          // svg and math
	root                             // html and body
	metadata                         // does not begin the body
	tabular                          // a table, a row or a cell

	// ordinary holds the kinds that do not change how what follows is read.
	ordinary = block | inline | void | metadata | tabular
)

var elementNames = map[elementKind]string{
	block: `address article aside blockquote br button caption center dd desc details dialog dir div dl dt
		fieldset figcaption figure footer form frameset h1 h2 h3 h4 h5 h6 head header hgroup hr legend li
		listing main menu nav ol optgroup option p pre rp rt search section select summary table tbody td
		template text tfoot th thead tr ul html body title textarea xmp plaintext iframe noembed noframes`,
	inline: `a abbr acronym b bdi bdo big cite code del dfn em emphasis font hi i ins kbd mark nobr q s samp small
		span strike strong sub sup tspan tt u var wbr`,
	void:     "area base br col embed hr img input link meta param source track wbr",
	rawText:  "script style title textarea xmp plaintext iframe noembed noframes noscript",
	script:   "script",
	style:    "style",
	fallback: "iframe noembed noframes noscript",
	foreign:  "svg math",
	tabular:  "table tr td th",
	root:     "html body",
	metadata: "html head base link meta noframes noscript script style template title",
}

// A nameKey packs a name of up to ten letters and digits, whatever its case.
// Every other name has the key 0.
type nameKey uint64

const maxKeyedName = 10

// nameCodes holds six bits for each letter and digit, and 0 for other bytes.
var nameCodes = func() (codes [256]uint8) {
	for i, c := range "abcdefghijklmnopqrstuvwxyz0123456789" {
		codes[c] = uint8(i + 1)
		if c >= 'a' {
			codes[c-0x20] = uint8(i + 1)
		}
	}
	return codes
}()

// scanKey reads the letters and digits at i.
func scanKey(b []byte, i int) (key nameKey, end int) {
	for ; i < len(b) && nameCodes[b[i]] != 0; i++ {
		key = key<<6 | nameKey(nameCodes[b[i]])
	}
	return key, i
}

// elements is an open-addressed table, several times faster than a map.
var elements = func() (table [1024]struct {
	key  nameKey
	kind elementKind
}) {
	for kind, names := range elementNames {
		for name := range strings.FieldsSeq(names) {
			key, _ := scanKey([]byte(name), 0)
			slot := key.slot()
			for table[slot].key != 0 && table[slot].key != key {
				slot = (slot + 1) % 1024
			}
			table[slot].key = key
			table[slot].kind |= kind
		}
	}
	return table
}()

func (k nameKey) slot() uint64 { return uint64(k) * 0x9e3779b97f4a7c15 >> 54 }

func (k nameKey) kind() elementKind {
	for slot := k.slot(); ; slot = (slot + 1) % 1024 {
		if e := &elements[slot]; e.key == k || e.key == 0 {
			return e.kind
		}
	}
}

func kindOf(name []byte) elementKind {
	if key, end := scanKey(name, 0); end == len(name) && end <= maxKeyedName {
		return key.kind()
	}
	return 0
}
