package secrets_test

import (
	"testing"

	"github.com/odexa-gateway/caddy-odexa/oar/detect/internal/detecttest"
)

func TestCodeIsLeftAlone(t *testing.T) {
	detecttest.Check(t, all, "",
		`var v=p?"password":"public";a.autocomplete=n?"new-password":"current-password"`,
		`return J(e,"password")?"password":"public"}`, `v = p ? 'password' : 'visible1'`, `v = p? "password": "public"`,
		`a?b?"A top password":"A common password":"english"===e.name?1:2`, `a ? b ? "x" : "password" : "public"`,
		`p?e.password:"anonymous"`, `p ? e?.user[0].password : "anonymous"`, `p?(0,t.f)(a,")").password:"anonymous"`, `p?a||b.password:"anonymous"`,
		`p ? prefix + "password" : "public"`, "p ?\n  \"password\" : \"public\"", `$p ? $this->password : 'anonymous'`, `p?password:fallback2024`,
		`a?b?{x:1}:"password":"public"`, `p?DB_PASSWORD:"development"`, `p ? "apiKey" : "aB3dE5fG7hJ9kL1mN3pQ"`, `{mode:p?"password":"public"}`,
		`switch(t){case"password":"public"===e&&f();break;case e.PASSWORD:"visible".length}`, "  case 'password': show2Factor9Form;",
		"\tcase \"user\", \"password\": state2Auth9", `if kind == "password": level2Auth9`,
		`{password:"english"===e.name}`, `e.password = "protected" !== t`, `password=isLocal2024?"a":"b"`, `password = isLocal2024 ? a : b`,
		`if(password=="public"||password!=="private"||"x"===password)`, `password::Sha256Hash2`,
		`u="?user="+a+"&password="+encodeURIComponent(p)+"&next=1"`, `"password=".concat(e.value,"&x")`, `log("password:",form2.value,"!")`,
		`u="&password="+form2.value2;`, `body='{"password":"'+form.value+'"}'`, `dsn=host+";password="+form2.value+";"`,
		`p? e.password: "anonymous"`, `p?n=e.password:"anonymous"`, `p?t.type="password":"public"`, `p?this.#password:"anonymous"`,
		`return p?password:"anonymous"`, `p?await e.password:"anonymous"`, `a?b?-1:"password":"public"`,
	)
}

func TestAssignmentsInCodeAreFound(t *testing.T) {
	detecttest.Check(t, all, "assignment",
		`p?{password:"«sunshine»"}:null`, `{a:p?1:2,password:"«sunshine»"}`, `p?f({"password":"«sunshine»"}):0`, `p?e.password="«sunshine»":0`,
		`case 1:return{password:"«sunshine»"}`, `case "a": password = "«sunshine»"`, "case 1: f({a: 1,\n password: '«sunshine»'})",
		"{ // why?\n  \"password\": \"«sunshine»\"}", "Is it this?\npassword: «sunshine»", "Forgot it? Password: «Summer2024!»",
		`Locked out? password: "«sunshine»"`, "https://h.org/?q=password:«Summer2024!»",
		"What now? Use password: «Summer2024!»", "in this case password: «Summer2024!»", `error: "password": "«sunshine»"`,
		`p?"X-Api-Key: «aB3dE5fG7hJ9kL1mN3pQ»":""`, `/login?q={"password":"«sunshine»"}`, "url: /a?b=c\npassword: «sunshine»",
		"user: ann?\nrole: a\npassword: «sunshine»", `apiKey="«+B3dE5fG7hJ9kL1mN3pQ9xY=»"`, `"apiKey=«aB3dE5fG7hJ9kL1mN3pQ9x==»"`,
		`{"a":1,"password":"«+Summer2024+»"}`, `password = "«.Summer2024.»"`, `a == b, password: "«sunshine»"`, "== Login ==\npassword: «sunshine»",
		"Forgot it? Password : «Summer2024!»", `Forgot it? "password": "«sunshine»"`, "GET /login?password:«Summer2024!»",
		"Need help?\nPassword : «Summer2024»", "Besoin d'aide ?\nPassword : «Summer2024»", "Un souci ? Password : «Summer2024»",
		"# which one?\nDB_PASSWORD : «Summer2024!»", "{ // ok?\n \"password\" : \"«sunshine»\"}", `{"a":1, /* why? */ "password":"«sunshine»"}`,
		"password: «Summer2024» ? not sure", `x="a";y={password:"«.Summer2024,»"}`, `x="a";password="«+Summer2024+»"`,
	)
}

func TestPlaceholderWordCountsOnlyAsAWord(t *testing.T) {
	for _, password := range []string{
		"Fireplace2024!", "FIREPLACE2024", "irreplaceable7", "replacement42", "Counterexample9", "COUNTEREXAMPLE2024", "unredacted99",
		"exchangemedia1", "reinsert-42x", "YourPassion99", "Xk9replace7Qz", "Aspenv.2024",
	} {
		p := found(password)
		detecttest.Check(t, all, "", "DB_PASSWORD="+p, "postgres://app:"+p+"@db/x", `{password: "`+p+`"}`, "user,password\nann,"+p)
	}
	detecttest.Check(t, all, "",
		"<password>«glassware»</password>", "<password>«Eisenhart»</password>", "<password>«parolee»</password>", "password = «Keystone99»",
		"«ghp_"+alnum(14)+"7replaceQ"+alnum(13)+"»", "Bearer «"+alnum(16)+"xexamplex"+alnum(16)+"»", "API_KEY=«"+hex(16)+"fireplace"+hex(16)+"»",
		"PUBLICATION_DB_PASSWORD=«hunter22»", "API_KEY_SHARED=«"+hex(32)+"»", "<showroomPassword>«sunshine»</showroomPassword>",

		"DB_PASSWORD=replace-me-123", "DB_PASSWORD=REPLACEME1", "DB_PASSWORD=changeme123", "DB_PASSWORD=examplepass1", "DB_PASSWORD=MyExample123!",
		"DB_PASSWORD=YourPassword1", "API_KEY=your_key_1234", "API_KEY=INSERT_KEY_1234", "AKIA"+"I44QH8DHBEXAMPLE", "sk_test_example_"+alnum(24),
		"CSRFTOKEN="+alnum(32), "API_KEY_SHA256="+hex(64), "<changedPassword>Erledigt</changedPassword>", "<password>Parola</password>",
	)
}
