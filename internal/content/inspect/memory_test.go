package inspect

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"testing"

	"go.uber.org/zap"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
	"github.com/odexa-gateway/caddy-odexa/oar"
	"github.com/odexa-gateway/caddy-odexa/oar/detect"
	"github.com/odexa-gateway/caddy-odexa/oar/detect/hiddentext"
	"github.com/odexa-gateway/caddy-odexa/oar/detect/patterns"
)

const (
	// sampleEvery is how much may be drawn between two measurements of the heap.
	sampleEvery = 128 << 10
	// blockSlack is the most by which a large buffer exceeds the body in it.
	blockSlack = 1.0 / 32
)

func liveHeap() int {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc)
}

// probe is a document's account, and measures the heap as memory is drawn on it.
type probe struct {
	*document
	base, drawn int
	// peak is the most that was live or charged, and uncharged the most that the lease did not know of.
	peak, uncharged int
	// refuse is which request for memory fails, counting from 1.
	refuse int
}

func (p *probe) Take(n int) error {
	if p.refuse--; p.refuse == 0 {
		return body.ErrBudget
	}
	if p.drawn >= sampleEvery {
		p.sample()
	}
	p.drawn, p.peak = p.drawn+n, max(p.peak, p.charged+n)
	return p.document.Take(n)
}

func (p *probe) sample() {
	live := liveHeap() - p.base
	p.peak, p.uncharged, p.drawn = max(p.peak, live), max(p.uncharged, live-p.charged), 0
}

// redact takes a body through the built-in packs as Respond does, but on the
// probe's account. A detector that is given takes the place of `secrets`.
func (p *probe) redact(t *testing.T, own detect.Detector, typ view.Type, data []byte) (*Inspection, Delivery) {
	t.Helper()
	detectors := map[string]detect.Detector{}
	if own != nil {
		detectors["secrets"] = own
	}
	host, err := NewHost("", detectors)
	if err != nil {
		t.Fatal(err)
	}
	rules, err := host.Watch(Sources{Rules: []string{"builtin:secrets", "builtin:pii"}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	in := rules.Get().Begin(&Site{Logger: zap.NewNop()}, &exchange.Exchange{URL: r.URL, Client: identity.Client{Agent: true}}, r)
	in.result = new(oar.Result)
	p.document = &document{Content: Content{Type: typ, Data: data}, lease: body.NewBudget(body.DefaultBudget).Lease(t.Context())}
	runtime.GC() // a sync.Pool keeps its blocks through one collection
	p.base = liveHeap()
	p.view, p.Err = view.Open(p, typ, data)
	d := Delivery{document: p.document}
	d.Refusal = in.occur(oar.ModelToolResult, &d)
	p.sample()
	return in, d
}

// A denseBody is a prefix and a unit to repeat, in each of which something is found.
type denseBody struct {
	format                view.Format
	charset, prefix, unit string
	detector              detect.Detector
	// limit, if set, takes the place of 3 for a body whose UTF-8 alone leaves no room.
	limit float64
}

func denseBodies(t *testing.T) []denseBody {
	expressions := func(sources ...string) detect.Detector {
		var options patterns.Options
		for _, source := range sources {
			options.Patterns = append(options.Patterns, patterns.Pattern{Type: source, Regexps: []string{source}})
		}
		d, err := patterns.New(options)
		if err != nil {
			t.Fatal(err)
		}
		return d
	}
	hidden, _ := hiddentext.New(hiddentext.Options{})
	const (
		table    = "mail,phone\na@bc.org,4155550123\n" // the number needs the headings
		russian  = "Съешь же ещё этих мягких французских булок, да выпей чаю. "
		japanese = "色は匂へど散りぬるを、我が世誰ぞ常ならむ。有為の奥山今日越えて、浅き夢見じ酔ひもせず。"
	)
	return []denseBody{
		{format: view.Plain, unit: "a@bc.de\n"},
		{format: view.HTML, prefix: "<p>", unit: "a@bc.de "},
		{format: view.HTML, prefix: "<p><b>", unit: "a&#64;bc.de "},
		{format: view.HTML, prefix: "<i", unit: " a@bc.de"}, // the redacted names are numbered
		{format: view.HTML, prefix: "<a href=", unit: "a@bc.de,"},
		{format: view.HTML, prefix: "<script><!--\n", unit: `"a@bc.de",`},
		{format: view.HTML, unit: "<i hidden>x</i>y", detector: hidden},
		{format: view.HTML, prefix: `<i hidden>x</i><i style="`, unit: "a:b;", detector: hidden},
		{format: view.XML, prefix: "<r><tel>4155550123</tel><b/>", unit: "a@bc.de "},
		{format: view.JSON, prefix: "[", unit: `"a@bc.de",`},
		{format: view.JSON, prefix: "{", unit: `"a@bc.de":1,`}, // the redacted keys collide
		{format: view.JSON, prefix: "[", unit: `"{\"a@bc.de\":1}",`},
		{format: view.JSON, prefix: `{"`, unit: "a@bc.de "}, // one key
		{format: view.Script, prefix: "x={", unit: `"a@bc.de":1,`},
		{format: view.CSV, prefix: table, unit: "a@bc.de,"},
		{format: view.CSV, prefix: table, unit: "a@bc.de "}, // one cell
		{format: view.XML, prefix: "<r>", unit: `<passwd passwd="hunter">hunter</passwd>`},
		{format: view.CSV, prefix: "password,phone\n,4155550123\n", unit: "hunter\n"},
		{format: view.JSON, prefix: "{", unit: `"passwd":"a1b2c3d4",`},

		{format: view.Plain, unit: "a ", detector: expressions("a")},
		{format: view.HTML, prefix: "<b>", unit: "a", detector: expressions("a")},
		{format: view.HTML, prefix: "<b>", unit: "ab", detector: expressions("a", "b")},
		{format: view.JSON, prefix: "[", unit: "1,", detector: expressions("1")},
		{format: view.CSV, unit: "a", detector: expressions("a")},

		{format: view.HTML, charset: "latin1", prefix: "<p><b>é ", unit: "a@bc.de "},
		{format: view.HTML, charset: "latin1", prefix: "<script>é ", unit: `"a@bc.de",`},
		{format: view.HTML, charset: "latin1", prefix: `<p title="é `, unit: "a@bc.de "},
		{format: view.CSV, charset: "latin1", prefix: table, unit: "é,a@bc.de\n"},
		{format: view.XML, charset: "latin1", prefix: "<r>é", unit: `<passwd passwd="hunter">hunter</passwd>`},
		{format: view.CSV, charset: "latin1", prefix: "password,é\n", unit: "hunter\n"},
		{format: view.HTML, charset: "latin1", prefix: "é", unit: "<i hidden>x</i>y", detector: hidden},
		{format: view.HTML, charset: "utf-16le", prefix: "<p><b>", unit: "a@bc.de "},
		{format: view.JSON, charset: "utf-16le", prefix: "{", unit: `"a@bc.de":1,`},
		{format: view.HTML, charset: "utf-16le", unit: "<p>" + japanese + "<b>a@bc.de</b>"},
		{format: view.HTML, charset: "shift_jis", unit: "<p>" + japanese + "<b>a@bc.de</b>"},
		{format: view.JSON, charset: "shift_jis", prefix: "[", unit: `"` + japanese + ` a@bc.de",`},
		{format: view.HTML, charset: "windows-1251", unit: "<p>" + russian + "<b>a@bc.de</b>"},
		{format: view.CSV, charset: "windows-1251", prefix: table, unit: russian + "a@bc.de\n", limit: 3.1},
		{format: view.Plain, charset: "windows-1251", prefix: "a@bc.de ", unit: russian},
		{format: view.HTML, charset: "windows-1251", prefix: "<b>a@bc.de</b>", unit: russian, limit: 3.2},
		{format: view.Plain, charset: "windows-874", prefix: "a@bc.de ", unit: "ภาษาไทย", limit: 4.2},
		{format: view.HTML, charset: "windows-874", prefix: "<b>a@bc.de</b>", unit: "ภาษาไทย", limit: 4.6},
	}
}

func (b denseBody) bytes(t *testing.T, size int) []byte {
	charset, err := htmlindex.Get(cmp.Or(b.charset, "utf-8"))
	if err != nil {
		t.Fatal(err)
	}
	encode := func(text string) []byte {
		encoded, err := charset.NewEncoder().Bytes([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	unit := encode(b.unit)
	return slices.Concat(encode(b.prefix), bytes.Repeat(unit, size/len(unit)), encode(`":1}`))
}

func TestAnInspectionHoldsThreeTimesTheBody(t *testing.T) { checkDenseBodies(t, 768<<10) }

// Above the size of pooled buffers, other code gives the memory back.
func TestAnInspectionHoldsThreeTimesALargeBody(t *testing.T) {
	testkit.Extended(t)
	checkDenseBodies(t, 3<<20)
}

func checkDenseBodies(t *testing.T, size int) {
	for _, b := range denseBodies(t) {
		t.Run(fmt.Sprintf("%s%.20s%.20s", b.charset, b.prefix, b.unit), func(t *testing.T) {
			var p probe
			_, d := p.redact(t, b.detector, view.Type{Format: b.format, Charset: b.charset}, b.bytes(t, size))
			if !d.Changed {
				t.Fatalf("nothing was redacted; refusal %v", d.Refusal)
			}
			held := 1 + blockSlack + float64(p.peak)/float64(size)
			if t.Logf("%.2f times the body, %d uncharged", held, p.uncharged); held > cmp.Or(b.limit, 3) || p.uncharged > sampleEvery {
				t.Errorf("held %.2f times the body, of which %d bytes were not charged", held, p.uncharged)
			}
			if p.closeView(); p.charged < d.rewrite.patch.Size()-sampleEvery {
				t.Errorf("%d bytes stay charged for a patch of %d", p.charged, d.rewrite.patch.Size())
			}
			if d.Free(); p.charged != 0 {
				t.Errorf("%d bytes were not given back", p.charged)
			}
		})
	}
}

// Whichever request for memory is refused, nothing is delivered half redacted.
func TestRefusedMemoryWithholdsTheBody(t *testing.T) {
	data := append([]byte("caf\xe9,phone\n"), bytes.Repeat([]byte("a@bc.de,4155550123\n"), 300)...)
	for refuse := 1; ; refuse++ {
		p := probe{refuse: refuse}
		in, d := p.redact(t, nil, view.Type{Format: view.CSV, Charset: "latin1"}, data)
		if p.refuse > 0 {
			if !d.Changed || in.Summary.Findings["phone"] != 300 {
				t.Errorf("with all its memory: found %v", in.Summary.Findings)
			}
			return
		}
		if d.Refusal == nil || !errors.Is(in.Summary.Err, body.ErrBudget) {
			t.Fatalf("request %d was refused: got %v, %v", refuse, d.Refusal, in.Summary.Err)
		}
	}
}
