<?xml version="1.0" encoding="utf-8"?>
<!-- Model-written: see examples/README.md. -->
<DescriptorRecordSet>
<DescriptorRecord><DescriptorUI>D000368</DescriptorUI><DescriptorName><String>Aged</String></DescriptorName><TreeNumberList><TreeNumber>M01.060.116.100</TreeNumber></TreeNumberList></DescriptorRecord>
<DescriptorRecord><DescriptorUI>D000900</DescriptorUI><DescriptorName><String>Anti-Bacterial Agents</String></DescriptorName><TreeNumberList><TreeNumber>D27.505.954.122.085</TreeNumber></TreeNumberList></DescriptorRecord>
<DescriptorRecord><DescriptorUI>D001249</DescriptorUI><DescriptorName><String>Asthma</String></DescriptorName><TreeNumberList><TreeNumber>C08.127.108</TreeNumber></TreeNumberList></DescriptorRecord>
<DescriptorRecord><DescriptorUI>D001943</DescriptorUI><DescriptorName><String>Breast Neoplasms</String></DescriptorName><TreeNumberList><TreeNumber>C04.588.180</TreeNumber></TreeNumberList></DescriptorRecord>
<DescriptorRecord><DescriptorUI>D002249</DescriptorUI><DescriptorName><String>Carbon Monoxide Poisoning</String></DescriptorName><TreeNumberList><TreeNumber>C25.723.455.245</TreeNumber></TreeNumberList></DescriptorRecord>
<DescriptorRecord><DescriptorUI>D002648</DescriptorUI><DescriptorName><String>Child</String></DescriptorName><TreeNumberList><TreeNumber>M01.060.406</TreeNumber></TreeNumberList></DescriptorRecord>
<DescriptorRecord><DescriptorUI>D003920</DescriptorUI><DescriptorName><String>Diabetes Mellitus</String></DescriptorName><TreeNumberList><TreeNumber>C18.452.394.750</TreeNumber><TreeNumber>C19.246</TreeNumber></TreeNumberList></DescriptorRecord>
<DescriptorRecord><DescriptorUI>D006931</DescriptorUI><DescriptorName><String>Hyperbaric Oxygenation</String></DescriptorName><TreeNumberList><TreeNumber>E02.880.690.490</TreeNumber></TreeNumberList></DescriptorRecord>
<DescriptorRecord><DescriptorUI>D006973</DescriptorUI><DescriptorName><String>Hypertension</String></DescriptorName><TreeNumberList><TreeNumber>C14.907.489</TreeNumber></TreeNumberList></DescriptorRecord>
<DescriptorRecord><DescriptorUI>D008279</DescriptorUI><DescriptorName><String>Magnetic Resonance Imaging</String></DescriptorName><TreeNumberList><TreeNumber>E01.370.350.825.500</TreeNumber></TreeNumberList></DescriptorRecord>
<DescriptorRecord><DescriptorUI>D011014</DescriptorUI><DescriptorName><String>Pneumonia</String></DescriptorName><TreeNumberList><TreeNumber>C01.748.610</TreeNumber><TreeNumber>C08.381.677</TreeNumber></TreeNumberList></DescriptorRecord>
<DescriptorRecord><DescriptorUI>D011247</DescriptorUI><DescriptorName><String>Pregnancy</String></DescriptorName><TreeNumberList><TreeNumber>G08.686.784.769</TreeNumber></TreeNumberList></DescriptorRecord>
<DescriptorRecord><DescriptorUI>D020521</DescriptorUI><DescriptorName><String>Stroke</String></DescriptorName><TreeNumberList><TreeNumber>C10.228.140.300.775</TreeNumber><TreeNumber>C14.907.253.855</TreeNumber></TreeNumberList></DescriptorRecord>
<DescriptorRecord><DescriptorUI>D014611</DescriptorUI><DescriptorName><String>Vaccination</String></DescriptorName><TreeNumberList><TreeNumber>E02.095.465.425.400.530.890</TreeNumber></TreeNumberList></DescriptorRecord>
</DescriptorRecordSet>
